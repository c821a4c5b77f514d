// Whether a cost differs between two sets of runs by more than chance, and by how much it may.
// docs/gate.md explains the method and its constants.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "profiler/analysis/intervals.hpp"

namespace callsift {

inline constexpr double kFalseAlarmRate = 0.05;

/// How far a time may move from one run to the next on any machine: a standard deviation, as a
/// share of the time.
inline constexpr double kMachineVariation = 0.10;

/// A cost is expected to vary by this share of what must be allowed for: so much is its
/// own, and the rest is the machine's, which moves all costs together.
inline constexpr double kExpectedShare = 0.5;

/// Nobody may look at a sequential design's result before so many rounds.
inline constexpr std::size_t kRoundsBeforeLooking = 4;

/// One run's estimate of a cost. Its sampling variance is `amount * sample_weight`.
struct Measurement {
  double amount = 0;
  double sample_weight = 1;  // above 0
};

/// How the runs came about.
struct Design {
  double variation = kMachineVariation;  // what must be allowed for where runs cannot show it
  bool paired = false;                   // the nth runs of the two sides were made together
  bool sequential = false;               // runs were added until the result was clear
  double doubt = 0;  // a standard error of the change that runs do not reduce: a share of the cost
  double negligible = 0;  // growth that is tolerated however small the cost
};

/// For the durations of the same runs, whatever metric `design` was made for.
inline Design design_for_wall(Design design) {
  design.variation = kMachineVariation;
  design.negligible = 0;
  return design;
}

/// A cost's variance from run to run is `spread * cost² + sample_weight * cost`.
struct Noise {
  double spread = 0;
  double sample_weight = 1;
};

struct Contrast {
  double before = 0;  // the means
  double after = 0;
  double p_value = 1;     // two-sided, of "nothing changed"
  Interval growth;        // at 95%
  double detectable = 0;  // the least growth that would have been significant
  Noise noise;
  /// For a correction over many costs. A machine's worst moves them all together, which is one
  /// chance and not many, so this allows only for what a cost is expected to vary by itself.
  double own_p_value = 1;
};

/// At least one run on each side.
Contrast contrast(std::span<const Measurement> before, std::span<const Measurement> after,
                  const Design& design);

/// For a cost that is a part of `whole`. A contrast's interval is that of a ratio to the old cost,
/// so it is too narrow for an amount that fell: how much there was to lose is itself sampled.
void allow_for_old_share(Contrast& part, double whole, std::size_t old_runs);

/// How many runs on each side would tell a growth of `size` from none, with this chance of a false
/// alarm, if the noise stays as it is. None if no sane number would.
std::optional<std::size_t> runs_to_resolve(const Contrast& known, double size, double false_alarms,
                                           const Design& design);

/// Holm's correction: the chance that any unchanged cost gets a value below x is at most x.
std::vector<double> corrected_p_values(std::span<const double> p_values);

}  // namespace callsift
