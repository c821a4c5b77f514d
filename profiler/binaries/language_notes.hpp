// Says when much of the time went to a language that callsift cannot see into, and what can.
#pragma once

#include "profiler/binaries/naming.hpp"

namespace callsift {

/// Also takes out of `notes` the advice that is meant for C and wrong for such a language. The
/// profile must have its names.
void add_language_notes(const Profile& profile, const OpenModules& open_modules,
                        const symbolizer::Options& options, Notes& notes);

}  // namespace callsift
