// What an x86 CPU says of itself that bears on timings.
#pragma once

#include <cpuid.h>

#include <array>
#include <cstring>

#include "profiler/os/kernel_files.hpp"

namespace callsift {

/// Whether the time-stamp counter keeps one rate, whatever the CPU's speed and sleep state.
inline bool has_invariant_counter(const std::filesystem::path& root = "/") {
  const std::optional<std::string> flags = field_in(kernel_file(root / "proc/cpuinfo"), "flags");
  return !flags || (flags->find("constant_tsc") != std::string::npos &&
                    flags->find("nonstop_tsc") != std::string::npos);
}

/// The same from the CPU itself, since a sandbox's /proc/cpuinfo may leave it out.
inline bool cpu_claims_invariant_counter() {
  constexpr unsigned kPowerLeaf = 0x8000'0007;
  unsigned unused = 0;
  unsigned features = 0;
  return __get_cpuid(kPowerLeaf, &unused, &unused, &unused, &features) && (features >> 8 & 1) != 0;
}

/// QEMU hides itself from /proc, but signs as the hypervisor when it translates.
inline bool is_translated_by_qemu() {
  constexpr unsigned kHypervisorLeaf = 0x4000'0000;
  std::array<unsigned, 4> answer{};
  __cpuid(kHypervisorLeaf, answer[0], answer[1], answer[2], answer[3]);
  return std::memcmp(&answer[1], "TCGTCGTCGTCG", 3 * sizeof(unsigned)) == 0;
}

}  // namespace callsift
