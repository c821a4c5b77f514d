// Where each thread's life went, by the kernel's own counts.
#pragma once

#include <cstdint>
#include <vector>

#include "model/metric.hpp"
#include "model/profile.hpp"

namespace callsift {

/// In microseconds. The three states add up to `lifetime`. Unless the run recorded switches, only
/// `lifetime` and `running` mean anything.
struct ThreadLife {
  ThreadId thread = kNone;
  std::uint64_t lifetime = 0;
  std::uint64_t running = 0;
  std::uint64_t blocked = 0;
  std::uint64_t runnable = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;
};

/// Every thread, the one with most of `order` first.
std::vector<ThreadLife> thread_lives(const Profile& profile, Metric order);

ThreadLife sum_of(const std::vector<ThreadLife>& lives);

/// Whether CPU samples explain so little of the run that its waits are the thing to look at.
bool mostly_waited(const Profile& profile);

}  // namespace callsift
