// How many walks of a stack reached the root, and why the others did not.
#pragma once

#include <cstdint>
#include <map>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

/// In samples. Those whose stack was never walked are in none of the counts.
struct Completeness {
  std::uint64_t walked = 0;
  std::uint64_t complete = 0;
  std::map<StackEnd, std::uint64_t> truncated;
};

Completeness stack_completeness(const Profile& profile, const Metric& metric);

}  // namespace callsift
