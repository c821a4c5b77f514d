// What only the processor can tell: its name, its page size and its time-stamp counter.
#pragma once

#include <optional>

#include "model/regions.hpp"

namespace callsift {

inline constexpr std::size_t kPageSize = 4096;

std::string processor_name();

inline std::uint64_t read_time_stamp() { return __builtin_ia32_rdtsc(); }

/// Measures the time-stamp counter, on which regions are timed, against the kernel's clock.
class CounterRate {
 public:
  CounterRate() : first_(read_both()) {}

  /// The rate since this object was made, and the step. The cost is left at 0.
  RegionClock measure();

 private:
  struct Reading {
    std::uint64_t cycles;
    std::uint64_t ns;
  };
  static Reading read_both();

  Reading first_;
  std::optional<std::uint32_t> step_;
};

}  // namespace callsift
