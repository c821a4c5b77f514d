// How far a share that was estimated from samples may be from the truth.
#pragma once

#include <optional>

#include "formats/metric.hpp"

namespace callsift {

/// Half the width of the share's 95% interval (Wilson's), as a fraction of the whole. None for a
/// part that no sample stands behind: a remainder from the kernel's counts, or another tool's file.
std::optional<double> share_error(const Cost& part, const Cost& whole);

}  // namespace callsift
