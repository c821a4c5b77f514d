// Estimates stacks for a callgrind file, which holds only calls, so that it can be exported in the
// formats that need them.
#pragma once

#include "formats/profile.hpp"

namespace callsift {

/// Shares each self cost among the function's callers in proportion to their calls' costs, and so
/// on up to the roots. Self costs stay exact, and so nearly do totals, except within recursion.
/// Which caller led to which callee of a function is a guess, and a note says so. Any other profile
/// comes back as it was.
Profile with_estimated_stacks(Profile profile);

}  // namespace callsift
