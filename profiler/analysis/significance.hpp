// Whether a cost differs between two sets of runs by more than chance.
#pragma once

#include <span>
#include <vector>

namespace callsift {

inline constexpr double kFalseAlarmRate = 0.05;

/// One run's estimate of a cost. Its sampling variance is `amount * sample_weight`.
struct Measurement {
  double amount = 0;
  double sample_weight = 1;  // what one sample adds to the amount; above 0
};

/// The two-sided p-value of "nothing changed". With one run on each side, only sampling noise can
/// be known: an exact test of two Poisson counts. With more, Welch's t-test on the variation
/// between runs, which is never taken to be less than the sampling noise.
double p_value_of_change(std::span<const Measurement> before, std::span<const Measurement> after);

/// Holm's correction: the chance that any unchanged cost gets a value below x is at most x.
std::vector<double> corrected_p_values(std::span<const double> p_values);

}  // namespace callsift
