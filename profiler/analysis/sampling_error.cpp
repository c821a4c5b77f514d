#include "profiler/analysis/sampling_error.hpp"

#include <cmath>

namespace callsift {

std::optional<double> share_error(const Cost& part, const Cost& whole) {
  constexpr double kZ = 1.959964;
  if (part.samples == 0 || whole.amount == 0) return std::nullopt;
  const auto n = static_cast<double>(whole.samples);
  const double share = static_cast<double>(part.amount) / static_cast<double>(whole.amount);
  return kZ * std::sqrt(n * share * (1 - share) + kZ * kZ / 4) / (n + kZ * kZ);
}

}  // namespace callsift
