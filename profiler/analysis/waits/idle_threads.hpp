// Tells by its stack what a thread was waiting for, and finds those that only waited for work.
#pragma once

#include <unordered_map>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Whether the stack ends in `poll`, `accept`, `sigwait` or the like.
bool awaits_events(const Profile& profile, StackId stack);

/// The same, for many samples of few stacks.
class EventWaits {
 public:
  explicit EventWaits(const Profile& profile) : profile_(profile) {}

  bool has(StackId stack) {
    const auto [known, is_new] = known_.try_emplace(stack);
    if (is_new) known->second = awaits_events(profile_, stack);
    return known->second;
  }

 private:
  const Profile& profile_;
  std::unordered_map<StackId, bool> known_;
};

/// Whether it ends in the C library's `read`, `write`, `fsync` or the like.
bool is_in_io_call(const Profile& profile, StackId stack);

/// By ThreadId. Such a thread hardly ran, and waited on conditions, in joins or for events: not
/// for locks, in sleeps or in I/O.
std::vector<bool> idle_threads(const Profile& profile);

}  // namespace callsift
