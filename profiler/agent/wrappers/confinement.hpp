// Looks at the raw system calls with which a program could turn our signals, or our own system
// calls, against itself.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace callsift::agent {

inline bool changes_a_mapping(std::uint64_t number) {
  return number == SYS_mprotect || number == SYS_munmap || number == SYS_mremap ||
         number == __NR_pkey_mprotect;
}

inline bool concerns_the_agent(std::uint64_t number) {
  return number == SYS_rt_sigaction || number == __NR_seccomp || number == SYS_prctl ||
         changes_a_mapping(number);
}

/// Before such a call. True if it has been carried out here, and has succeeded.
bool intercept_system_call(std::uint64_t number, std::uint64_t a, std::uint64_t b, std::uint64_t c);

}  // namespace callsift::agent
