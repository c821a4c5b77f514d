// Narrows a profile to some of its threads, or to a range of time.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Keeps the threads that `kept` marks, with their samples and their processes.
Profile select_threads(Profile profile, const std::vector<bool>& kept);

struct TimeRange {
  std::uint64_t from_ns = 0;
  std::uint64_t to_ns = std::numeric_limits<std::uint64_t>::max();
};

/// Needs samples that were not merged. One that straddles an end keeps the part inside. Remainders
/// have no time, so they are left out, with a note. Each thread's counts are rebuilt from its
/// samples, and with switches they add up to its life in the range.
Profile select_time(Profile profile, TimeRange range);

}  // namespace callsift
