// What an object that threads wait on is. Libraries build many things from a bare futex or a
// condition variable, and only the waiters' stacks tell which.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "model/profile.hpp"

namespace callsift {

/// From the surest sign of contention to the least.
enum class WaitRole : std::uint8_t {
  lock,     // another thread held it
  barrier,  // another thread was late
  unknown,  // a bare futex, which may be either
  idle,     // there was nothing to do yet
};

struct LockKind {
  std::string_view word;   // in JSON
  std::string_view title;  // for people
  WaitRole role = WaitRole::unknown;
};

LockKind lock_kind(const Profile& profile, WaitKind recorded, std::span<const StackId> waiters);

/// Of the program's few innermost `frames`, the outermost whose function is named for locking.
std::optional<SourceFrame> locking_frame(const Profile& profile,
                                         std::span<const SourceFrame> frames);
/// Whether the stack has one.
bool is_under_locking(const Profile& profile, StackId stack);

/// A program such as PostgreSQL builds its locks in shared memory, and puts each waiting process to
/// sleep on a signal or a semaphore of its own.
LockKind shared_lock_kind(const Profile& profile, WaitKind recorded, StackId waiter);

/// Some libraries put a thread to sleep on a futex of its own, whatever it waits for. That futex
/// says which thread waited, and not for what.
bool parks_thread(const Profile& profile, StackId waiter);

/// Whether a stack that woke such a thread told it of an event, and did not release a lock.
bool announces_event(const Profile& profile, StackId releaser);

}  // namespace callsift
