// Subtraction of times and counts that does not wrap round.
#pragma once

#include <algorithm>
#include <cstdint>

namespace callsift {

/// By how much `value` exceeds `over`, or 0. Two clocks may put close moments in either order.
constexpr std::uint64_t excess(std::uint64_t value, std::uint64_t over) {
  return value - std::min(value, over);
}

}  // namespace callsift
