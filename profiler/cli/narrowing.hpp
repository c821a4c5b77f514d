// The flags that select part of a profile and reshape its stacks, the same for every command.
#pragma once

#include <vector>

#include "model/profile.hpp"
#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

std::vector<Flag> narrowing_flags();

/// Whether the flags leave out some of the samples.
bool selects(const Arguments& arguments);

/// Whether the flags ask for a range of time, and so for samples that are not merged.
bool selects_time(const Arguments& arguments);

/// Selects, then focuses, then reshapes. Throws if a flag is malformed, selects nothing, or asks
/// for what this kind of file does not hold.
Profile narrow(Profile profile, const Arguments& arguments);

}  // namespace callsift
