// What the slow runs of a series had in common, and what to try about it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/runs/statistics/run_usage.hpp"

namespace callsift {

struct SlowCause {
  /// preemption, cold_start, faults, migration, blocking or cpu_time
  std::string_view word;
  std::string explanation;  // whole sentences
};

/// Empty if the runs were steady and had their CPU to themselves.
std::vector<SlowCause> explain_slow_runs(std::vector<RunUsage> runs, bool warmed_up);

}  // namespace callsift
