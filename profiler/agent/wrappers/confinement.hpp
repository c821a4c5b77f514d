// Looks at the raw system calls with which a program could turn our signals, or our own system
// calls, against itself.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace callsift::agent {

inline bool concerns_the_agent(std::uint64_t number) {
  return number == SYS_rt_sigaction || number == SYS_seccomp || number == SYS_prctl;
}

/// Before such a call. True if it has been carried out here, and has succeeded.
bool intercept_system_call(std::uint64_t number, std::uint64_t a, std::uint64_t b, std::uint64_t c);

}  // namespace callsift::agent
