// Knows glibc's mutexes, and from 2.25 its read-write locks, by their layout.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "model/profile.hpp"
#include "unwinder/target.hpp"

namespace callsift {

struct KnownLock {
  WaitKind kind;
  std::uint64_t address;
};

/// With no wrapper to say so, a lock is known by the value that its waiter expects of the futex,
/// and by what lies round that. Between two holders it passes for a plain futex.
std::optional<KnownLock> lock_round(unwinder::Target& process, std::uint64_t futex,
                                    std::uint32_t expected);

}  // namespace callsift
