// What marking a region costs. It is measured on empty passes, again and again while the thread
// runs, since it moves with the processor's speed and with what shares its core.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#define CALLSIFT_DISABLE  // the agent takes the interface and the clock, and has no marks
#include "include/callsift.h"

namespace callsift::agent {

/// No program's name holds a zero byte.
inline constexpr std::string_view kEmptyRegion{"\0empty", 6};

/// The median of the latest few measurements of one cost.
struct CostEstimate {
  static constexpr std::size_t kKept = 9;

  /// Adds a measurement, given as how far `cycles` fell short of it.
  void correct_by(std::int64_t error);

  std::int64_t cycles;
  std::size_t measured;
  std::array<std::int64_t, kKept> latest;
};

/// Begins as zeroed memory.
struct ClockCost {
  std::int32_t passes_until_due;
  CostEstimate inside;     // between a pass's two readings
  CostEstimate whole;      // what a pass adds to those round it
  CostEstimate exclusion;  // what an ExcludedWork costs beyond the time between its readings
};

struct RegionThread;

[[gnu::cold]] void measure_clock_cost(RegionThread& thread);

}  // namespace callsift::agent
