// A metric's costs laid out in time, for the outputs that have a timeline.
#pragma once

#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

struct TimedCost {
  const Sample* sample = nullptr;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t amount = 0;  // in the metric's unit
};

/// One entry for each of the metric's samples, by stack, thread and time. The amounts of a stack
/// and thread add up to exactly what `stack_costs` gives.
std::vector<TimedCost> timed_costs(const Profile& profile, const Metric& metric);

}  // namespace callsift
