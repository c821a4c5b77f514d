// Where each thread's life went, by the kernel's own counts.
#pragma once

#include <cstdint>
#include <vector>

#include "model/costs.hpp"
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
  Cost sampled;  // in the metric that was asked for
};

/// Whether the kernel's counts tell each thread's cost in the metric.
inline bool is_in_lives(const Metric& metric) {
  return metric.states < set_of(State::waking) && !metric.is_part_of_cpu();
}

/// Every thread, the one with most of `order` first.
std::vector<ThreadLife> thread_lives(const Profile& profile, const Metric& order);

/// The figures that head a report.
struct Overview {
  ThreadLife all;  // the threads' sums, with the profile's usual metric
  std::size_t threads = 0;
  std::size_t processes = 0;
  /// CPU samples explain so little of the run that its waits are the thing to look at.
  bool mostly_waited = false;
};

Overview overview_of(const Profile& profile);

}  // namespace callsift
