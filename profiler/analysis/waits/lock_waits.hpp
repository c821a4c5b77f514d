// For each object that threads waited on: what it is, who waited, and who made them wait.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "profiler/analysis/waits/deadlocks.hpp"
#include "profiler/analysis/waits/lock_groups.hpp"

namespace callsift {

struct StackShare {
  ProgramFrames stack;
  std::uint64_t microseconds = 0;
  std::uint64_t waits = 0;  // for a waiter
  std::set<ProcessId> processes;
};

/// In each list the longest comes first.
struct LockWaits {
  WaitObjectId object = kNone;  // the first, if it stands for several
  LockIdentity identity = LockIdentity::one;
  std::size_t objects = 1;
  LockKind kind;
  std::uint64_t microseconds = 0;
  std::uint64_t waits = 0;
  std::size_t threads = 0;  // that waited
  std::vector<StackShare> waiters;
  std::vector<StackShare> releasers;        // unlocked or woke it, with the waiting that they ended
  std::vector<StackShare> blocked_holders;  // held it while they were blocked themselves
  std::vector<StackShare> foreign_holders;  // held it in another process
};

struct Locks {
  std::vector<Deadlock> deadlocks;
  std::vector<LockWaits> locks;    // in the order of WaitRole, and then the longest wait first
  std::uint64_t elsewhere_us = 0;  // blocked on no known object
};

/// Stacks that agree in their innermost `usual_depth` frames of the program's own are one.
Locks lock_waits(const Profile& profile, std::size_t usual_depth);

}  // namespace callsift
