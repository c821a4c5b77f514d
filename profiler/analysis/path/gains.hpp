// How much sooner the run would have ended had a function been quicker. The run is played again
// along its links, so the gain stops where another path becomes the longest.
#pragma once

#include <span>

#include "profiler/analysis/own_code.hpp"

namespace callsift {

struct Gain {
  std::uint64_t if_halved_ns = 0;
  std::uint64_t at_most_ns = 0;  // if it took no time at all
};

inline constexpr std::size_t kMostGains = 5;

/// One for each of up to kMostGains functions, which answer for the stacks that `sites` gives them.
/// The profile needs its History, and each sample. None if OpenMP's threads spun much.
std::vector<Gain> gains_of(const Profile& profile, std::span<const OwnSite> sites,
                           std::span<const FunctionId> functions);

}  // namespace callsift
