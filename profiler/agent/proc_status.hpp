// What /proc says of this process, read without libc.
#pragma once

#include <cstdint>
#include <optional>

namespace callsift::agent {

struct ProcStatus {
  bool is_traced = false;
  std::uint64_t seccomp_filters = 0;  // the largest number, if the kernel does not count them
};

std::optional<ProcStatus> read_proc_status();

/// How long the first thread has waited for a CPU, or 0.
std::uint64_t read_time_runnable();

/// As /proc spells it: 'R' while it works or waits for a CPU, 'T' once a signal has stopped it. 0
/// if /proc does not say.
char state_of_recorder(std::uint32_t pid);

}  // namespace callsift::agent
