// The critical path in a few steps, and what could be won in its leading functions.
#pragma once

#include <optional>

#include "profiler/analysis/path/gains.hpp"
#include "profiler/analysis/site_costs.hpp"

namespace callsift {

/// Times are in microseconds.
struct Stretch {
  std::uint64_t start = 0;
  std::uint64_t duration = 0;
  std::vector<ThreadId> threads;  // several if they took short turns, the one with most time first
  std::vector<SiteCost> doings;
  ThreadId waiter = kNone;  // that went on next; kNone at the end
};

struct LeadingFunction {
  SiteCost cost;
  std::optional<Gain> gain;  // unknown for a part of the run
  bool may_poll = false;     // it mostly sleeps, again and again
};

inline constexpr std::size_t kCauses = static_cast<std::size_t>(Cause::waking) + 1;

struct PathStory {
  std::vector<Stretch> stretches;  // the longest, in order of time
  std::vector<LeadingFunction> functions;
  std::array<std::uint64_t, kCauses> by_cause{};
  std::uint64_t hand_overs = 0;
};

/// The profile has the samples of its path. `is_whole`: nothing of it has been selected.
PathStory story_of(const Profile& profile, bool is_whole);

}  // namespace callsift
