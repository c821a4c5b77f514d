// How far a share that was estimated from samples may be from the truth.
#pragma once

#include <optional>

#include "model/costs.hpp"

namespace callsift {

/// Half the width of the share's 95% interval (Wilson's), as a fraction of the whole. None for a
/// part that no sample stands behind: a remainder from the kernel's counts, or another tool's file.
std::optional<double> share_error(const Cost& part, const Cost& whole);

/// For the error of a part that samples could have met, such as a short process. If none did, its
/// exact start-up is not all that it cost.
inline Cost as_sampled(Cost part, const Cost& whole) {
  if (part.samples == 0 && whole.samples != 0) part.samples = 1;
  return part;
}

}  // namespace callsift
