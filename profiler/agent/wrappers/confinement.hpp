// Looks at the raw system calls with which a program could turn our signals, or our own system
// calls, against itself.
#pragma once

#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>
#include <optional>

#include "profiler/agent/signal/x86_64/returned_call.hpp"

namespace callsift::agent {

inline bool changes_a_mapping(std::uint64_t number) {
  return number == SYS_mprotect || number == SYS_munmap || number == SYS_mremap ||
         number == __NR_pkey_mprotect;
}

inline bool concerns_the_agent(std::uint64_t number) {
  return number == SYS_rt_sigaction || number == __NR_seccomp || number == SYS_prctl ||
         number == SYS_sigaltstack || number == SYS_arch_prctl || number == ring::kEnter ||
         changes_a_mapping(number);
}

/// Takes a result of the kernel's.
inline long as_libc_returns(long result) {
  if (result >= 0) return result;
  errno = static_cast<int>(-result);
  return -1;
}

/// Before such a call. If it has been carried out here, returns what libc's `syscall` would.
std::optional<long> intercept_system_call(std::uint64_t number,
                                          const std::uint64_t (&arguments)[6]);

}  // namespace callsift::agent
