#include "profiler/recorder/sources/outside/stacks/joint_history.hpp"

#include <algorithm>

namespace callsift {

std::uint64_t JointHistory::add(std::uint64_t time_ns, std::shared_ptr<const Callers> changed) {
  constexpr std::size_t kMostRuns = 256;
  // Nobody saw the first run begin.
  if (changed && !runs_.empty() && runs_.back().first != 0) {
    flickers_ = runs_.back().readings < kSteadyReadings;
    shortest_run_ns_ = std::min(shortest_run_ns_, time_ns - runs_.back().began_ns);
  }
  if (flickers_) {
    runs_.clear();
    return readings_;
  }
  if (changed) runs_.push_back({std::move(changed), readings_, 0, time_ns});
  if (runs_.size() > kMostRuns) runs_.pop_front();
  ++runs_.back().readings;
  return readings_++;
}

const Callers* JointHistory::vouch(std::uint64_t reading, std::uint64_t lag_ns,
                                   std::uint64_t enough) const {
  constexpr std::uint64_t kLongestLagNs = 100'000'000;
  const auto after = std::ranges::upper_bound(runs_, reading, {}, &Run::first);
  if (after == runs_.begin() || lag_ns > std::min(kLongestLagNs, shortest_run_ns_ / 2)) {
    return nullptr;
  }
  const Run& run = *std::prev(after);
  const bool follows_change = reading == run.first && reading != 0;
  return run.readings >= enough && !follows_change ? run.callers.get() : nullptr;
}

}  // namespace callsift
