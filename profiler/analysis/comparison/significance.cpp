#include "profiler/analysis/comparison/significance.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace callsift {
namespace {

constexpr double kExpectedFreedom = 2;  // what is expected weighs as much as two runs
constexpr double kKnownFreedom = 1e9;   // Student's t is then the normal curve
constexpr std::size_t kMostRuns = 100'000;

double square(double value) { return value * value; }

/// Turns costs into values whose variance from run to run is 1, whatever their size.
class EvenScale {
 public:
  EvenScale(const Noise& noise, double runs)
      : root_(std::sqrt(noise.spread)),
        rate_(noise.spread / noise.sample_weight),
        offset_(noise.sample_weight / runs) {}

  double operator()(double cost) const {
    return 2 * std::asinh(std::sqrt(rate_ * (cost + offset_))) / root_;
  }

  /// By how much `cost` grows if it moves so far on this scale.
  double growth(double cost, double step) const {
    const double moved = square(std::sinh(std::max((*this)(cost) + step, 0.0) * root_ / 2)) / rate_;
    return std::max(moved - offset_, 0.0) - cost;
  }

 private:
  double root_;
  double rate_;
  double offset_;  // runs that saw no sample are still unsure by one
};

/// What chance alone makes of a difference that is counted in standard errors.
class Chance {
 public:
  Chance(double freedom, double runs, const Design& design) : freedom_(freedom) {
    if (design.sequential && runs >= kRoundsBeforeLooking) shrinkage_ = 1 / (runs + 1);
  }

  double p_value(double t) const {
    if (!shrinkage_) return 2 * cdf(complement(Student(freedom_), std::abs(t)));
    // The inverse of a Bayes factor, which is a martingale while nothing has changed. By Ville's
    // inequality it ever falls below x with a chance of at most x, however often one looks.
    const double odds = std::log1p(*shrinkage_ * t * t / freedom_) - std::log1p(t * t / freedom_);
    return std::min(1.0, std::exp(odds * (freedom_ + 1) / 2) / std::sqrt(*shrinkage_));
  }

  /// The inverse of `p_value`; infinite if no difference gets there.
  double reach(double p_value) const {
    if (!shrinkage_) return quantile(complement(Student(freedom_), p_value / 2));
    const double rise =
        std::expm1(-2 * std::log(p_value * std::sqrt(*shrinkage_)) / (freedom_ + 1));
    const double room = 1 - (1 + rise) * *shrinkage_;
    return room > 0 ? std::sqrt(freedom_ * rise / room) : HUGE_VAL;
  }

 private:
  using Student = boost::math::students_t_distribution<
      double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

  double freedom_;
  std::optional<double> shrinkage_;
};

struct Side {
  explicit Side(std::span<const Measurement> all) : runs(static_cast<double>(all.size())) {
    for (const Measurement& run : all) {
      mean += run.amount;
      sample_weight += run.sample_weight / runs;
    }
    mean /= runs;
    for (const Measurement& run : all) squares += square(run.amount - mean);
  }

  /// The part of `squares` that sampling does not explain.
  double excess() const { return squares - (runs - 1) * sample_weight * mean; }

  double runs;
  double mean = 0;
  double sample_weight = 0;
  double squares = 0;
};

double shown_freedom(double before_runs, double after_runs, const Design& design) {
  return design.paired ? before_runs - 1 : before_runs + after_runs - 2;
}

Contrast contrast_at(const Side& before, const Side& after, double spread, const Design& design) {
  const double variance = 1 / before.runs + 1 / after.runs;
  const Noise noise{
      spread, (before.sample_weight / before.runs + after.sample_weight / after.runs) / variance};
  const double cost = (before.mean + after.mean) / 2;
  const double shown = shown_freedom(before.runs, after.runs, design);
  const Chance chance(shown == 0 ? kKnownFreedom : kExpectedFreedom + shown, before.runs, design);
  const EvenScale scale(noise, 2 / variance);
  const double step = scale(after.mean) - scale(before.mean);
  const double error =
      std::sqrt(variance + square(design.doubt) / (spread + noise.sample_weight / cost));
  const double margin = chance.reach(kFalseAlarmRate) * error;
  return {before.mean,
          after.mean,
          chance.p_value(step / error),
          {scale.growth(before.mean, step - margin), scale.growth(before.mean, step + margin)},
          scale.growth(before.mean, margin),
          noise};
}

Contrast contrast_pair(const Measurement& before, const Measurement& after, const Design& design) {
  const auto allowing = [&](double variation) {
    return contrast_at(Side({&before, 1}), Side({&after, 1}), square(variation), design);
  };
  Contrast found = allowing(design.variation);
  found.own_p_value = allowing(kExpectedShare * design.variation).p_value;
  return found;
}

Contrast contrast_runs(std::span<const Measurement> earlier, std::span<const Measurement> later,
                       const Design& design) {
  const Side before(earlier);
  const Side after(later);
  double excess = before.excess() + after.excess();
  // What the two runs of a round have in common is the machine's drift, and cancels.
  for (std::size_t round = 0; design.paired && round < earlier.size(); ++round) {
    excess -= 2 * (earlier[round].amount - before.mean) * (later[round].amount - after.mean);
  }
  const double size =
      (before.runs - 1) * square(before.mean) + (after.runs - 1) * square(after.mean);
  const double seen = excess > 0 ? excess / size : 0;
  const double shown = shown_freedom(before.runs, after.runs, design);
  const double expected = square(kExpectedShare * design.variation);
  return contrast_at(before, after,
                     (kExpectedFreedom * expected + shown * seen) / (kExpectedFreedom + shown),
                     design);
}

Measurement median_run(std::span<const Measurement> runs) {
  std::vector<double> amounts;
  amounts.reserve(runs.size());
  for (const Measurement& run : runs) amounts.push_back(run.amount);
  return {quantile(std::move(amounts), 0.5), Side(runs).sample_weight};
}

/// If the sides do not overlap, and even the quickest of the slower side is plainly beyond the
/// other's median, it does not matter how widely they scatter. So a disturbed run, which is always
/// a slow one, does not hide what a single pair would find.
void heed_plain_gap(std::span<const Measurement> before, std::span<const Measurement> after,
                    const Design& design, Contrast& found) {
  const auto [before_least, before_most] = std::ranges::minmax(before, {}, &Measurement::amount);
  const auto [after_least, after_most] = std::ranges::minmax(after, {}, &Measurement::amount);
  const bool grew = after_least.amount > before_most.amount;
  if (!grew && after_most.amount >= before_least.amount) return;
  const Contrast pair = grew ? contrast_pair(median_run(before), after_least, design)
                             : contrast_pair(before_least, median_run(after), design);
  if (pair.p_value >= kFalseAlarmRate) return;
  found.p_value = std::min(found.p_value, pair.p_value);
  found.own_p_value = std::min(found.own_p_value, pair.own_p_value);
  const double growth = found.after - found.before;
  if (grew) {
    found.growth.low = std::max(found.growth.low, std::min(pair.growth.low, growth));
    found.detectable = std::min(found.detectable, growth);
  } else {
    found.growth.high = std::min(found.growth.high, std::max(pair.growth.high, growth));
  }
}

}  // namespace

Contrast contrast(std::span<const Measurement> before, std::span<const Measurement> after,
                  const Design& design) {
  if (before.size() + after.size() == 2) return contrast_pair(before[0], after[0], design);
  Contrast found = contrast_runs(before, after, design);
  found.own_p_value = found.p_value;
  heed_plain_gap(before, after, design, found);
  return found;
}

void allow_for_old_share(Contrast& part, double whole, std::size_t old_runs) {
  const double growth = part.after - part.before;
  if (growth >= 0) return;
  const double rest = std::max(1 - part.before / whole, 0.0);
  const double error =
      std::sqrt(rest * part.noise.sample_weight / part.before / static_cast<double>(old_runs));
  const double margin = -growth * error * Chance(kKnownFreedom, 1, {}).reach(kFalseAlarmRate);
  // Whether it fell at all does not depend on that.
  part.growth = {growth - std::hypot(growth - part.growth.low, margin),
                 std::min(growth + std::hypot(part.growth.high - growth, margin),
                          std::max(part.growth.high, 0.0))};
}

std::optional<std::size_t> runs_to_resolve(const Contrast& known, double size, double false_alarms,
                                           const Design& design) {
  for (std::size_t count = 2; count <= kMostRuns; count += 1 + count / 20) {
    const auto runs = static_cast<double>(count);
    const EvenScale scale(known.noise, runs);
    const Chance chance(kExpectedFreedom + shown_freedom(runs, runs, design), runs, design);
    const double t = (scale(known.before + size) - scale(known.before)) / std::sqrt(2 / runs);
    if (chance.p_value(t) < false_alarms) return count;
  }
  return std::nullopt;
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
