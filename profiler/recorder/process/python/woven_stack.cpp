#include "profiler/recorder/process/python/woven_stack.hpp"

#include <algorithm>

namespace callsift {
namespace {

using cpython::Frame;

std::vector<Frame> placed_after(std::vector<Frame> frames, std::span<const std::uint64_t> outer) {
  for (Frame& frame : frames) {
    if (frame.kind != Frame::Kind::function && frame.offset != cpython::kNowhere) {
      frame.offset += static_cast<std::uint32_t>(outer.size());
    }
  }
  std::ranges::reverse(frames);
  cpython::place_evaluations(frames, outer.size(), [&](std::size_t index) { return outer[index]; });
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace

void WovenStack::keep_native(std::size_t depth) {
  native_.resize(depth);
  native_locations_.resize(depth);
}

void WovenStack::push_native(unwinder::Frame frame, const MappedModule* module,
                             LocationId location) {
  native_.push_back(process_.classify(frame, module));
  native_locations_.push_back(location);
}

void WovenStack::change_python(std::size_t kept, std::span<const Frame> added, bool is_cut) {
  python_.resize(kept);
  python_locations_.resize(kept);
  for (const Frame& frame : added) {
    python_.push_back(frame);
    python_locations_.push_back(frame.kind == Frame::Kind::function ? process_.location(frame)
                                                                    : kNone);
  }
  python_is_cut_ = is_cut;
}

StackEnd WovenStack::weave_into(StackPath& path, StackEnd end,
                                std::span<const std::uint64_t> outer_stack_pointers) {
  const std::vector<Frame> python = placed_after(python_, outer_stack_pointers);
  std::vector<LocationId> woven;
  for (const auto [is_python, index] :
       cpython::weave({native_, python, end > StackEnd::not_walked, python_is_cut_})) {
    woven.push_back((is_python ? python_locations_ : native_locations_)[index]);
  }
  const auto changed = std::ranges::mismatch(woven, woven_).in1;
  path.keep(changed - woven.begin());
  std::for_each(changed, woven.end(), [&](LocationId location) { path.push(location); });
  woven_ = std::move(woven);
  return python_is_cut_ ? StackEnd::too_deep : end;
}

}  // namespace callsift
