#include "profiler/analysis/costs/sampling_error.hpp"

#include <algorithm>
#include <cmath>

namespace callsift {

std::optional<double> share_error(const Cost& part, const Cost& whole) {
  constexpr double kZ = 1.959964;
  if (part.samples == 0 || whole.amount == 0) return std::nullopt;
  if (whole.variance <= 0) return 0;
  const auto total = static_cast<double>(whole.amount);
  const double share = static_cast<double>(part.amount) / total;
  const double rest = std::max(whole.variance - part.variance, 0.0);
  const double variance =
      (std::pow(1 - share, 2) * part.variance + std::pow(share, 2) * rest) / (total * total);
  // This many samples of one weight would say as much.
  const double n = total * total / whole.variance;
  return kZ * std::sqrt(n * n * variance + kZ * kZ / 4) / (n + kZ * kZ);
}

}  // namespace callsift
