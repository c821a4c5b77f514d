// Lists of CPUs as the kernel writes them, such as `0,2-3`, and pinning to them.
#pragma once

#include <sched.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace callsift {

using CpuList = std::vector<unsigned>;  // rising

/// Those that this process may run on.
CpuList allowed_cpus();

/// All on which any process can run now.
CpuList online_cpus();

/// Throws std::runtime_error if the list is malformed, or names a CPU that is not allowed.
CpuList parse_cpu_list(std::string_view text);

std::string cpu_list_text(const CpuList& cpus);

/// None for an empty list.
std::optional<cpu_set_t> affinity_of(const CpuList& cpus);

/// Pins the calling thread, if there is an affinity. False, with errno, if that fails.
inline bool pin_to(const std::optional<cpu_set_t>& affinity) {
  return !affinity || ::sched_setaffinity(0, sizeof *affinity, &*affinity) == 0;
}

}  // namespace callsift
