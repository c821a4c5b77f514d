// Decides what one entry of the list of locks stands for. Mostly that is one object. But a lock may
// have no address that was seen, and of a crowd of short-lived locks only a few are ever sampled.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "profiler/analysis/waits/lock_kinds.hpp"

namespace callsift {

struct WaitTally {
  std::uint64_t ns = 0;
  std::uint64_t waits = 0;
  std::uint64_t samples = 0;
  std::set<ThreadId> threads;
  std::uint64_t asleep_ns = 0;  // the part of a releaser's time in which it was waiting itself

  WaitTally& operator+=(const WaitTally& other);
};

using WaitTallies = std::map<StackId, WaitTally>;

enum class LockIdentity : std::uint8_t {
  one,      // the object itself
  unknown,  // all the locks of a library that parks threads, which the same code waited for
  crowd,    // many objects that the same code waited for, each of them seldom
};

struct LockGroup {
  std::set<WaitObjectId> objects;
  LockIdentity identity = LockIdentity::one;
  LockKind kind;
  WaitTallies waiters, releasers, blocked_holders;
  WaitTallies foreign_holders;        // threads of other processes
  bool is_released_by_taker = false;  // a semaphore that serves as a lock
};

/// Each has a waiter.
std::vector<LockGroup> lock_groups(const Profile& profile);

}  // namespace callsift
