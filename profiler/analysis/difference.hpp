// What changed between two runs, or two sets of runs, and which of it is more than noise.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/metric.hpp"
#include "formats/profile.hpp"

namespace callsift {

struct Change {
  double before = 0;  // in the metric's unit: the mean over that side's runs
  double after = 0;
  /// After minus before. When shares are compared, once every run is scaled to the old whole.
  double growth = 0;
  double p_value = 1;  // corrected for the number of comparisons
  bool significant = false;
};

struct FunctionChange {
  std::string name;
  std::string file;  // these three as in the last run that has the function; empty if unknown
  std::uint32_t line = 0;
  std::string module;
  Change self;
  Change total;

  bool significant() const { return self.significant || total.significant; }
};

struct Difference {
  Change whole;
  std::vector<FunctionChange> functions;  // the significant first; then by the size of the change
  std::size_t comparisons = 0;
};

struct Comparison {
  std::span<const Profile> before;  // at least one on each side, all through `match_functions`
  std::span<const Profile> after;
  Metric metric = Metric::cpu;
  bool normalize = false;        // compare shares of each run's whole
  std::optional<double> period;  // what one sample weighs in another tool's files
};

Difference compare(const Comparison& comparison);

/// Whether the change is significant growth by more than `share` of the old whole.
bool is_regression(const Change& change, const Difference& difference, double share);

}  // namespace callsift
