#include "profiler/analysis/intervals.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>

namespace callsift {
namespace {

constexpr double kTail = 0.025;
constexpr double kFenceSpreads = 1.5;   // Tukey's
constexpr double kLeastOutlier = 0.02;  // of the median: steady values have almost no spread

/// The interval misses the median if so few values fall on one side of it that all are left out.
/// Each value falls on either side as a coin does.
std::optional<Interval> median_interval(const std::vector<double>& sorted) {
  const boost::math::binomial below(static_cast<double>(sorted.size()), 0.5);
  std::size_t rank = 0;
  while (cdf(below, static_cast<double>(rank)) <= kTail) ++rank;
  if (rank == 0) return std::nullopt;
  return Interval{sorted[rank - 1], sorted[sorted.size() - rank]};
}

}  // namespace

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const double below = std::floor(position);
  return std::lerp(values.at(static_cast<std::size_t>(below)),
                   values.at(static_cast<std::size_t>(std::ceil(position))), position - below);
}

Estimate median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return {quantile(values, 0.5), median_interval(values)};
}

Estimate paired_ratio(std::span<const double> over, std::span<const double> under) {
  std::vector<double> ratios(std::min(over.size(), under.size()));
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] = over[i] / under[i];
  return median_of(std::move(ratios));
}

Distribution distribution_of(const std::vector<double>& values) {
  const double lower = quantile(values, 0.25);
  const double upper = quantile(values, 0.75);
  Distribution result{median_of(values), std::ranges::min(values), std::ranges::max(values),
                      upper - lower};
  const double fence = std::max(kFenceSpreads * result.spread, kLeastOutlier * result.median.value);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] < lower - fence || values[i] > upper + fence) result.outliers.push_back(i);
  }
  return result;
}

}  // namespace callsift
