// Looks at a running process and its descendants, through /proc.
#pragma once

#include <sys/time.h>
#include <sys/types.h>

#include <string_view>
#include <vector>

namespace callsift {

std::vector<pid_t> children_of(pid_t pid);

/// `root` first.
std::vector<pid_t> with_descendants(pid_t root);

/// The emulator whose code the process runs, or empty. Of one that has ended but has not been
/// waited for, only the name can tell.
std::string_view emulator_of_process(pid_t pid);

/// With that of the children that it has waited for; 0 if it is gone.
double cpu_seconds_of_process(pid_t pid);

inline double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace callsift
