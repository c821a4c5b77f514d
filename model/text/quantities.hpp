// Times, counts and shares as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/metric.hpp"

namespace callsift {

std::string time_text(std::uint64_t microseconds);                // "1.25 s", "4.0 ms", "12 us"
std::string count_text(std::uint64_t count);                      // "12,345"
std::string amount_text(std::uint64_t amount, Metric metric);     // whichever of those two applies
std::string share_text(std::uint64_t part, std::uint64_t whole);  // "12.5%"

/// "1 sample", "2 samples", "2 processes".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace callsift
