// The longest turns of event loops: what ran or blocked in each, and who held it up.
#pragma once

#include "profiler/analysis/costs/function_costs.hpp"
#include "profiler/analysis/site_costs.hpp"

namespace callsift {

/// In nanoseconds, to within a tenth.
struct LoopTurns {
  ThreadId thread = kNone;
  std::uint64_t turns = 0;
  std::uint64_t median_ns = 0;
  std::uint64_t p90_ns = 0;
  std::uint64_t p99_ns = 0;
  std::uint64_t longest_ns = 0;
  std::vector<TurnBin> bins;
};

/// Those with the longest turns first.
std::vector<LoopTurns> event_loops_of(const Profile& profile);

/// The longest first, of those loops.
std::vector<Turn> longest_turns(const Profile& profile, std::span<const LoopTurns> loops,
                                std::size_t most);

struct HoldUp {
  ThreadId thread = kNone;
  SiteCost doing;
};

/// Costs are in microseconds.
struct Stall {
  Turn turn;
  std::uint64_t blocked = 0;
  std::uint64_t runnable = 0;
  std::vector<FunctionCost> functions;  // all on its stacks, by self and then total cost
  std::vector<SiteCost> doings;
  /// The user's functions that most of it ran under, the innermost first.
  std::vector<SourceFrame> stem;
  std::vector<HoldUp> held_up_by;
  bool holds_loop = false;  // it only ran the same loop again, and so is no stall
};

struct Stalls {
  std::vector<LoopTurns> loops;
  std::vector<Stall> stalls;
  std::size_t long_turns = 0;  // of which those are the longest
};

/// The profile needs its History, and each sample.
Stalls stalls_of(const Profile& profile, std::size_t most, bool only_with_samples);

}  // namespace callsift
