// Times a fixed piece of work, which shows how fast the CPU is just now. A busy neighbour on the
// same core can halve that, and in a virtual machine nothing else tells of it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "profiler/agent/signal/x86_64/processor_modes.hpp"

namespace callsift::agent {

/// Independent sums, loads and a taken branch fill the core as ordinary code does. Arithmetic alone
/// hardly feels some neighbours. Recordings are compared by the result, so the work must never
/// change.
[[gnu::noinline]] inline std::uint64_t cycles_for_probe(int rounds) {
  __builtin_ia32_lfence();
  const std::uint64_t start = __builtin_ia32_rdtsc();
  asm volatile(
      "lfence; .p2align 6; 1:"
      "lea 1(%%rsi), %%r8; lea 1(%%rsi), %%r9; mov (%%rsp), %%r10;"
      "lea 1(%%rsi), %%r11; lea 1(%%rsi), %%rcx; mov 8(%%rsp), %%rdx;"
      "dec %0; jnz 1b; lfence"
      : "+r"(rounds)
      :
      : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "cc");
  return __builtin_ia32_rdtsc() - start;
}

/// In cycles of the time-stamp counter, or 0 if this one of the thread's samples goes without.
inline std::uint32_t probe_speed(std::uint64_t sample_number) {
  constexpr std::uint64_t kFirstSamples = 64;  // a short run needs all that it has
  constexpr std::uint64_t kLaterStride = 16;
  if ((sample_number >= kFirstSamples && sample_number % kLaterStride != 0) ||
      !may_read_counter()) {
    return 0;
  }
  cycles_for_probe(64);  // brings the code into the cache
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(cycles_for_probe(512), UINT32_MAX));
}

}  // namespace callsift::agent
