// Finds where a function may begin, in code that has no symbols.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/recorder/rules/x86_64/reading.hpp"

namespace callsift::inference {

struct PossibleEntry {
  std::uint64_t address = 0;
  Evidence evidence = Evidence::shape;
};

/// A few, at or before `address`, likeliest first. They are guesses from bytes.
std::vector<PossibleEntry> possible_entries(Code& code, const References& references,
                                            std::uint64_t address);

}  // namespace callsift::inference
