// What changed between two runs, or two sets of runs, and which of it is more than noise.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"
#include "profiler/analysis/comparison/change.hpp"
#include "profiler/analysis/comparison/speed_correction.hpp"

namespace callsift {

struct FunctionChange {
  std::string name;
  std::string file;  // these three as in the last run that has the function; empty if unknown
  std::uint32_t line = 0;
  std::string module;
  Change self;
  Change total;

  bool significant() const { return self.significant || total.significant; }
  Verdict verdict() const { return std::max(self.verdict, total.verdict); }
};

struct Difference {
  Change whole;
  std::optional<Change> wall;             // of the runs' durations, which other tools' files lack
  std::vector<FunctionChange> functions;  // the significant first; then by the size of the change
  std::size_t comparisons = 0;            // of functions' costs
};

struct Comparison {
  std::span<const Profile> before;  // at least one on each side, all through `match_functions`
  std::span<const Profile> after;
  Metric metric = cpu_time();
  bool normalize = false;              // compare shares of each run's whole
  std::optional<double> period;        // what one sample weighs in another tool's files
  double threshold = kUsualThreshold;  // a share of the old whole
  Design design;
  bool is_selection = false;             // the profiles hold only some of their runs' samples
  std::optional<SpeedCorrection> speed;  // for the metric `cpu`
};

Difference compare(const Comparison& comparison);

/// Whether the runs took notably longer, and the metric accounts for less than half of that.
bool wall_grew_alone(const Difference& difference, const Metric& metric);

}  // namespace callsift
