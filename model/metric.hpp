// What can be measured in a profile, and the one place where nanoseconds become microseconds.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

enum class Metric : std::uint8_t { cpu, blocked, runnable, wall, switches };

struct MetricNames {
  Metric metric;
  std::string_view word;   // on the command line and in JSON
  std::string_view title;  // for people
  std::string_view unit;
  std::string_view callgrind_event;
};

inline constexpr std::array<MetricNames, 5> kMetrics = {{
    {Metric::cpu, "cpu", "CPU time", "microseconds", "CpuUs"},
    {Metric::blocked, "blocked", "Blocked time", "microseconds", "BlockedUs"},
    {Metric::runnable, "runnable", "Runnable time", "microseconds", "RunnableUs"},
    {Metric::wall, "wall", "Wall time", "microseconds", "WallUs"},
    {Metric::switches, "switches", "Context switches", "switches", "Switches"},
}};

inline const MetricNames& names_of(Metric metric) {
  return kMetrics.at(static_cast<std::size_t>(metric));
}

/// The same, but for another tool's file in that file's own unit. It refers into `profile`.
inline MetricNames names_of(const Profile& profile, Metric metric) {
  if (!profile.import) return names_of(metric);
  const std::string_view event = profile.import->event;
  return {metric, event, event, holds_only_calls(profile) ? event : "count", event};
}

inline bool is_recorded(Metric metric, const Run& run) {
  return metric == Metric::cpu || run.switches;
}

bool measures(Metric metric, State state);

inline std::uint64_t to_microseconds(std::uint64_t ns) { return (ns + 500) / 1000; }

struct Cost {
  std::uint64_t amount = 0;  // in the metric's unit
  std::uint64_t samples = 0;
  double variance = 0;  // of `amount`

  Cost& operator+=(const Cost& other) {
    amount += other.amount;
    samples += other.samples;
    variance += other.variance;
    return *this;
  }
  bool operator==(const Cost&) const = default;
};

struct StackCost {
  StackId stack = kNone;
  ThreadId thread = kNone;
  Cost cost;
};

/// The metric's cost for each stack and thread. Each rounding error is carried into the next entry,
/// so the sum is the rounded sum. Every output adds up these integers, and so all of them agree.
std::vector<StackCost> stack_costs(const Profile& profile, Metric metric);

}  // namespace callsift
