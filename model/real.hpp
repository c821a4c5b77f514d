// Times and counts, for arithmetic with fractions.
#pragma once

#include <cstdint>

namespace callsift {

constexpr double real(std::uint64_t value) { return static_cast<double>(value); }

}  // namespace callsift
