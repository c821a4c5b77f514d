// Keeps a regular expression from crashing or stalling callsift. Both libraries that we use recurse
// on brackets, and a few dozen characters can take glibc's exponential time or memory.
#pragma once

#include <string_view>

#include "profiler/analysis/query/pattern.hpp"

namespace callsift {

/// Tries it in a child process first. Throws std::runtime_error, naming `flag`, if it is no
/// expression, crashes there, or takes half a second of CPU time.
Pattern checked_pattern(std::string_view flag, const std::string& expression,
                        PatternTies ties = PatternTies::posix);

}  // namespace callsift
