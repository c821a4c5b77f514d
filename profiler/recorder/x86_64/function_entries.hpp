// Finds where a function may begin, in code that has neither symbols nor unwind data.
#pragma once

#include <cstdint>
#include <vector>

#include "unwinder/target.hpp"

namespace callsift {

struct PossibleEntry {
  std::uint64_t address = 0;
  bool is_referred_to = false;  // code nearby calls it, or takes its address
};

/// A few, at or shortly before `address`, likeliest first. They are guesses from bytes.
std::vector<PossibleEntry> possible_entries(unwinder::Target& target,
                                            const unwinder::CodeModule& module,
                                            std::uint64_t address);

}  // namespace callsift
