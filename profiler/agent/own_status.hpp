// What /proc says of this process, read without libc.
#pragma once

#include <cstdint>
#include <optional>

namespace callsift::agent {

struct OwnStatus {
  bool is_traced = false;
  std::uint64_t seccomp_filters = 0;  // the largest number, if the kernel does not count them
  std::uint64_t runnable_ns = 0;
};

std::optional<OwnStatus> read_own_status();

/// By a signal. False if /proc does not say.
bool is_stopped(std::uint32_t pid);

}  // namespace callsift::agent
