#include "profiler/recorder/process/python/script_stack.hpp"

namespace callsift {

std::vector<LocationId> woven(const NativeStack& native, std::span<const ScriptStack::Entry> script,
                              bool script_is_cut) {
  std::vector<cpython::Frame> frames;
  frames.reserve(script.size());
  for (const ScriptStack::Entry& entry : script)
    frames.push_back({0, cpython::kNowhere, entry.kind});
  std::vector<LocationId> locations;
  for (const auto [is_python, index] :
       cpython::weave({native.kinds, frames, native.is_cut, script_is_cut, true})) {
    locations.push_back(is_python ? script[index].location : native.locations[index]);
  }
  return locations;
}

}  // namespace callsift
