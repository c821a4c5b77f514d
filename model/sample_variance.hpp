// How much chance there is in a sample's weight.
#pragma once

#include <algorithm>
#include <cmath>

#include "model/profile.hpp"

namespace callsift {

/// In the square of the weight's unit. A remainder from the kernel's counts has none.
inline double variance_of(const Sample& sample) {
  if (sample.count == 0) return 0;
  const auto weight = static_cast<double>(sample.weight);
  return weight * (sample.grain != 0 ? static_cast<double>(sample.grain) : weight / sample.count);
}

/// Keeps the weight and the count.
inline void set_variance(Sample& sample, double variance) {
  if (sample.count == 0 || sample.weight == 0) return;
  const auto weight = static_cast<double>(sample.weight);
  const double grain = std::clamp(variance / weight, 1.0, 0x1p63);
  const bool is_implied = std::abs(grain - weight / sample.count) <= 1;
  sample.grain = is_implied ? 0 : static_cast<std::uint64_t>(grain);
}

/// What the kernel's counts, and a look at the whole run, say of some samples.
struct Correction {
  double factor = 1;    // of their weights
  double widening = 1;  // of their variance, beyond the factor's square
};

}  // namespace callsift
