// Narrows a profile to some of its threads, or to a range of time.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "formats/profile.hpp"

namespace callsift {

/// Keeps the threads that `kept` marks, with their samples and their processes.
Profile select_threads(Profile profile, const std::vector<bool>& kept);

struct TimeRange {
  std::uint64_t from_ns = 0;
  std::uint64_t to_ns = std::numeric_limits<std::uint64_t>::max();
};

/// Needs samples that were not merged. One that straddles an end keeps the part inside. The
/// kernel's counts have no time, so remainders are left out, with a note, and each thread's counts
/// are rebuilt from its samples.
Profile select_time(Profile profile, TimeRange range);

}  // namespace callsift
