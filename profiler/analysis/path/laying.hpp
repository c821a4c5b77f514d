// Lays the time of a path's pieces on stacks. Waits and wakings keep their own lengths. The rest is
// shared among the samples that lie on the path, a fifth of a second at a time.
#pragma once

#include "profiler/analysis/path/walk.hpp"
#include "profiler/analysis/query/selection.hpp"

namespace callsift {

/// In State::critical, with weights that add up to the pieces' time in the range. Where the Cause
/// is a wait for a CPU, the stack is that which was held up. It is kNone where none is known.
std::vector<Sample> lay_on_stacks(const Dependencies& dependencies, std::span<const Piece> pieces,
                                  TimeRange range = {});

}  // namespace callsift
