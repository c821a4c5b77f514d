#include "profiler/recorder/sink/kernel_frames.hpp"

namespace callsift {

LocationId KernelFrames::location(LocationKind kind, std::uint64_t address) {
  return journal_.location(kind, kNone, address);
}

void KernelFrames::checkpoint() {}

}  // namespace callsift
