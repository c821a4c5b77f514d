// Medians, ratios and their 95% intervals. The intervals come from order statistics, so they assume
// nothing about the shape of the noise: timings are skewed, and have outliers.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace callsift {

/// With fewer, even the whole range of the values holds the median less than 95% of the time.
inline constexpr std::size_t kRunsForInterval = 6;

struct Interval {
  double low = 0;
  double high = 0;
};

struct Estimate {
  double value = 0;
  std::optional<Interval> interval;  // none from too few values

  bool surely_above(double limit) const { return interval && interval->low > limit; }
  bool surely_below(double limit) const { return interval && interval->high < limit; }
};

struct Distribution {
  Estimate median;
  double min = 0;
  double max = 0;
  double spread = 0;                  // the width of the middle half
  std::vector<std::size_t> outliers;  // indexes of the values far outside that half
};

/// One figure of each run.
template <typename Run, typename Figure>
std::vector<double> each(const std::vector<Run>& runs, const Figure& figure) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Run& run : runs) values.push_back(std::invoke(figure, run));
  return values;
}

// All that follows needs at least one value.

/// Interpolates between neighbours. `fraction` runs from 0 to 1.
double quantile(std::vector<double> values, double fraction);

Estimate median_of(std::vector<double> values);

/// The median of `over[i] / under[i]`. Each pair comes from one round of runs, so a machine that
/// drifts from round to round does not widen the interval.
Estimate paired_ratio(std::span<const double> over, std::span<const double> under);

Distribution distribution_of(const std::vector<double>& values);

}  // namespace callsift
