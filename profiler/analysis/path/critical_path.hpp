// The run's wall time, once, laid on the stacks that its end was waiting for.
#pragma once

#include "profiler/analysis/query/selection.hpp"

namespace callsift {

/// Adds the samples of `critical_time()` that lie in the range, if the profile is named and has
/// kept its History. The path is always that of the whole run.
Profile with_critical_path(Profile profile, TimeRange range = {});

}  // namespace callsift
