// What the process has used and may use, asked of the kernel without libc.
#pragma once

#include <sys/resource.h>

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

/// All 0 if the kernel refuses.
inline rusage usage_of(int who) {
  rusage usage{};
  system_call(SYS_getrusage, who, &usage);
  return usage;
}

/// 0 if the kernel refuses.
inline rlim_t soft_limit(int resource) {
  rlimit limit{};
  system_call(SYS_prlimit64, 0, resource, 0, &limit);
  return limit.rlim_cur;
}

}  // namespace callsift::agent
