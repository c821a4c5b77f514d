// Cycles of threads in which each waited to its end for a mutex that the next one held.
#pragma once

#include <vector>

#include "profiler/analysis/waits/program_frames.hpp"

namespace callsift {

struct DeadlockLink {
  ThreadId thread = kNone;
  ProgramFrames stack;
  WaitObjectId holds = kNone;
  WaitObjectId wants = kNone;  // which the next link's thread holds
};

/// One link long, for a thread that locked a mutex twice.
using Deadlock = std::vector<DeadlockLink>;

std::vector<Deadlock> find_deadlocks(const Profile& profile, std::size_t depth);

}  // namespace callsift
