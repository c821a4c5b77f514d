// Tells by its stack what a thread was waiting for, and finds those that only waited for work.
#pragma once

#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Whether the stack ends in `poll`, `accept`, `sigwait` or the like.
bool awaits_events(const Profile& profile, StackId stack);

/// Whether it ends in the C library's `read`, `write`, `fsync` or the like.
bool is_in_io_call(const Profile& profile, StackId stack);

/// By ThreadId. Such a thread hardly ran, and waited on conditions, in joins or for events: not
/// for locks, in sleeps or in I/O.
std::vector<bool> idle_threads(const Profile& profile);

}  // namespace callsift
