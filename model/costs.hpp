// The costs of a profile in one metric, and the one place where weights are rounded to its unit.
#pragma once

#include <cstdint>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Those that it holds, the usual one first, without the two parts of CPU time.
std::vector<Metric> metrics_of(const Profile& profile);

/// One of those, or in a recording, one of the two parts, or the critical path if it can be found.
bool holds_metric(const Profile& profile, const Metric& metric);

/// The same without those that are sums of earlier ones, as wall time is.
std::vector<Metric> separate_metrics_of(const Profile& profile);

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

/// "1.25 s", "3.0 MiB" or "12,345".
inline std::string amount_text(std::uint64_t amount, const CostUnit& unit) {
  if (unit.dimension == Dimension::size) {
    return size_text(static_cast<double>(amount * unit.weight));
  }
  return unit.dimension == Dimension::time ? time_text(amount) : count_text(amount);
}

/// The metric's cost for each stack and thread. Each rounding error is carried into the next entry,
/// so errors do not pile up. Every output adds up these integers, and so all of them agree.
std::vector<StackCost> stack_costs(const Profile& profile, const Metric& metric);

}  // namespace callsift
