// What each way of recording costs a program, from interleaved runs with and without it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/profile.hpp"
#include "profiler/analysis/intervals.hpp"
#include "profiler/runs/statistics/run_usage.hpp"

namespace callsift {

struct ProfilingMode {
  std::string_view name;
  bool recorded = true;
  bool stacks = false;
  bool switches = false;
};

inline constexpr std::array<ProfilingMode, 5> kProfilingModes = {{{"bare", false},
                                                                  {"samples"},
                                                                  {"stacks", true, true},
                                                                  {"switches", true, false, true},
                                                                  {"both", true, true, true}}};

/// What a recording says of its own making.
struct RecordingEffort {
  double samples = 0;  // of CPU time
  double handler_s = 0;
  double recorder_s = 0;
};

RecordingEffort effort_of(const Profile& profile);

struct ModeCost {
  std::string_view name;
  Estimate wall_s;
  Estimate ratio;  // to bare
  std::vector<double> times_s;
  std::optional<RecordingEffort> effort;  // the medians; none for bare
  std::optional<double> handler_s_per_sample;
};

struct ProfilingCost {
  std::vector<ModeCost> modes;
  Estimate stacks_ratio;                // `stacks` to `samples`
  Estimate switches_ratio;              // `both` to `stacks`
  double voluntary_switches_per_s = 0;  // of the bare program
  double involuntary_switches_per_s = 0;
  std::string verdict;
};

/// Both have an entry for each of kProfilingModes, and in it one for each round.
ProfilingCost profiling_cost(const std::vector<std::vector<RunUsage>>& runs,
                             const std::vector<std::vector<RecordingEffort>>& efforts);

}  // namespace callsift
