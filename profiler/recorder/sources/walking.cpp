#include "profiler/recorder/sources/walking.hpp"

#include <array>

#include "profiler/recorder/sources/installed_files.hpp"
#include "unwinder/x86_64/decoder.hpp"

namespace callsift {

bool has_libunwind() {
  static const bool attached = unwinder::attach_libunwind(libunwind_file());
  return attached;
}

std::span<unwinder::Frame> room_for_walk() {
  static std::array<unwinder::Frame, 32768> frames;
  return frames;
}

}  // namespace callsift
