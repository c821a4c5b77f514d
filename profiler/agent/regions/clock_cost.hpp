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

/// In cycles. Begins as zeroed memory.
struct ClockCost {
  std::uint32_t inside;  // between a pass's two readings
  std::uint32_t whole;   // what a pass adds to those round it
  std::int32_t passes_until_due;
  std::uint32_t rounds;
  std::array<std::uint32_t, 9> recent_inside;
  std::array<std::uint32_t, 9> recent_whole;
};

struct RegionThread;

[[gnu::cold]] void measure_clock_cost(RegionThread& thread);

}  // namespace callsift::agent
