#include "profiler/recorder/sources/outside/stacks/joint_history.hpp"

#include <algorithm>

#include "model/excess.hpp"

namespace callsift {
namespace {

constexpr std::size_t kMostRuns = 256;
constexpr std::size_t kMostReadings = 1 << 14;
constexpr std::uint64_t kLongestLagNs = 100'000'000;
// Among many joints whose callers change quickly, a few readings of some agree by chance.
constexpr std::uint64_t kReadingsInDoubt = 128;

}  // namespace

std::uint64_t JointHistory::add(std::uint64_t time_ns, std::shared_ptr<const Callers> changed) {
  const std::uint64_t number = forgotten_ + readings_.size();
  // Nobody saw the first run begin.
  if (changed && !runs_.empty() && runs_.back().first != 0) {
    flickers_ = runs_.back().readings < kSteadyReadings;
    shortest_run_ns_ = std::min(shortest_run_ns_, readings_.back() - runs_.back().began_ns);
  }
  if (flickers_) {
    runs_.clear();
    readings_.clear();
    return number;
  }
  if (changed) runs_.push_back({std::move(changed), number, 0, time_ns});
  ++runs_.back().readings;
  readings_.push_back(time_ns);
  if (runs_.size() > kMostRuns) runs_.pop_front();
  for (; readings_.size() > kMostReadings; ++forgotten_) readings_.pop_front();
  return number;
}

const Callers* JointHistory::vouch(const Claim& claim) const {
  const auto after = std::ranges::upper_bound(runs_, claim.reading, {}, &Run::first);
  if (after == runs_.begin() || (forgotten_ != 0 && claim.reading <= forgotten_)) return nullptr;
  const Run& run = *std::prev(after);
  const auto read_ns = [&](std::uint64_t number) { return readings_[number - forgotten_]; };
  if (excess(read_ns(claim.reading), claim.sampled_ns) > kLongestLagNs) return nullptr;

  std::uint64_t enough = claim.is_late ? kReadingsInDoubt : kSteadyReadings;
  if (claim.have_any_changed) {
    // The readings on both sides must agree, with no room for a whole run between them.
    // The sample may have lain in a ring through several.
    const std::uint64_t earlier =
        forgotten_ + (std::ranges::upper_bound(readings_, claim.sampled_ns) - readings_.begin());
    if (claim.is_late || earlier <= std::max(run.first, forgotten_) ||
        read_ns(claim.reading) - read_ns(earlier - 1) > shortest_run_ns_ / 2) {
      return nullptr;
    }
    if (shortest_run_ns_ == UINT64_MAX) enough = kReadingsInDoubt;
  }
  return run.readings >= enough ? run.callers.get() : nullptr;
}

}  // namespace callsift
