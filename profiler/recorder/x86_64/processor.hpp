// What only the processor can tell: its name, its page size and its time-stamp counter.
#pragma once

#include <optional>
#include <vector>

#include "model/regions.hpp"

namespace callsift {

inline constexpr std::size_t kPageSize = 4096;

std::string processor_name();

inline std::uint64_t read_time_stamp() { return __builtin_ia32_rdtsc(); }

/// The time-stamp counter and the kernel's clock, at one moment.
struct BothClocks {
  std::uint64_t cycles;
  std::uint64_t ns;
};
BothClocks read_both_clocks();

/// Turns readings of the counter into the kernel's time. It goes by readings of both on either
/// side, so that the order of events stays right while the kernel adjusts its clock's rate.
class CounterClock {
 public:
  CounterClock() : readings_{read_both_clocks()} {}

  /// Every few milliseconds.
  void read();
  /// A reading in the future counts as now.
  std::uint64_t time_ns(std::uint64_t cycles);
  std::uint64_t length_ns(std::uint64_t cycles) const;

 private:
  std::vector<BothClocks> readings_;  // the older, the sparser
};

/// Measures the time-stamp counter, on which regions are timed, against the kernel's clock.
class CounterRate {
 public:
  CounterRate() : first_(read_both_clocks()) {}

  /// The rate since this object was made, and the step. The cost is left at 0.
  RegionClock measure();

 private:
  BothClocks first_;
  std::optional<std::uint32_t> step_;
};

}  // namespace callsift
