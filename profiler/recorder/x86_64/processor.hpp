// Measures the time-stamp counter, on which regions are timed, against the kernel's clock.
#pragma once

#include <optional>

#include "model/regions.hpp"

namespace callsift {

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
