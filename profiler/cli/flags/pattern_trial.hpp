// Keeps a regular expression from crashing or stalling callsift. Both libraries that we use recurse
// on brackets, and a few dozen characters can take glibc's exponential time or memory.
#pragma once

#include <functional>
#include <string_view>

namespace callsift {

/// Tries `compile` in a child process. Throws std::runtime_error, naming `flag`, if it crashes
/// there or takes half a second of CPU time. What `compile` throws is left for the caller to meet.
void require_manageable_pattern(std::string_view flag, const std::function<void()>& compile);

}  // namespace callsift
