#include "profiler/analysis/significance.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numeric>

namespace callsift {
namespace {

/// Given the sum of the two counts, the later one is binomial if nothing changed.
double compare_counts(const Measurement& before, const Measurement& after) {
  constexpr double kManySamples = 1e5;  // where the normal curve is as good, and much quicker
  const double earlier = before.amount / before.sample_weight;
  const double later = after.amount / after.sample_weight;
  const double chance = before.sample_weight / (before.sample_weight + after.sample_weight);
  const double sum = earlier + later;
  if (sum > kManySamples) {
    return std::erfc(std::abs(later - sum * chance) / std::sqrt(2 * sum * chance * (1 - chance)));
  }
  const double at_least = later == 0 ? 1 : boost::math::ibeta(later, earlier + 1, chance);
  const double at_most = earlier == 0 ? 1 : boost::math::ibeta(earlier, later + 1, 1 - chance);
  return std::min(1.0, 2 * std::min(at_least, at_most));
}

struct Side {
  double runs = 0;
  double mean = 0;
  double variance = 0;  // of one run
};

Side side_of(std::span<const Measurement> runs) {
  Side side{static_cast<double>(runs.size())};
  double sampling = 0;
  for (const Measurement& run : runs) {
    side.mean += run.amount / side.runs;
    // A run that saw no sample is still unsure by one.
    sampling += std::max(run.amount, run.sample_weight) * run.sample_weight / side.runs;
  }
  for (const Measurement& run : runs) {
    side.variance += std::pow(run.amount - side.mean, 2) / std::max(side.runs - 1, 1.0);
  }
  side.variance = std::max(side.variance, sampling);
  return side;
}

double compare_runs(Side few, Side many) {
  if (few.runs > many.runs) std::swap(few, many);
  // A lone run is taken to vary as the other side's do.
  if (few.runs == 1) few.variance = std::max(few.variance, many.variance);
  const double a = few.variance / few.runs;
  const double b = many.variance / many.runs;
  const double freedom =
      few.runs == 1 ? many.runs - 1
                    : (a + b) * (a + b) / (a * a / (few.runs - 1) + b * b / (many.runs - 1));
  const double t_squared = std::pow(few.mean - many.mean, 2) / (a + b);
  return boost::math::ibeta(freedom / 2, 0.5, freedom / (freedom + t_squared));
}

}  // namespace

double p_value_of_change(std::span<const Measurement> before, std::span<const Measurement> after) {
  if (before.size() == 1 && after.size() == 1) return compare_counts(before[0], after[0]);
  return compare_runs(side_of(before), side_of(after));
}

std::vector<double> corrected_p_values(std::span<const double> p_values) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return p_values[index]; });
  std::vector<double> corrected(p_values.size());
  double highest = 0;
  std::size_t left = order.size();
  for (const std::size_t index : order) {
    highest = std::max(highest, p_values[index] * static_cast<double>(left--));
    corrected[index] = std::min(highest, 1.0);
  }
  return corrected;
}

}  // namespace callsift
