#include "profiler/recorder/cpu/tick_rhythm.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>

namespace callsift {
namespace {

constexpr std::size_t kBlock = 1024;
constexpr std::uint64_t kLongestCycle = 128;         // in ticks
constexpr std::uint64_t kLongestCycleOfPlaces = 25;  // a frame at 60 Hz, with a tick of 250 Hz

struct Tick {
  std::uint64_t number;
  std::uint32_t place;  // counted from 0
  bool follows_sleep;
};

double pairs(double count) { return count * (count - 1) / 2; }

/// How many pairs of ticks lie a whole number of cycles apart, and are of one kind.
template <class KindOf>
double pairs_in_step(std::span<const Tick> ticks, std::uint64_t cycle, std::size_t kinds,
                     KindOf kind_of) {
  std::vector<std::uint32_t> counts(cycle * kinds);
  double found = 0;
  for (const Tick& tick : ticks) found += counts[tick.number % cycle * kinds + kind_of(tick)]++;
  return found;
}

double pairs_in_step(std::span<const Tick> ticks, std::uint64_t cycle) {
  return pairs_in_step(ticks, cycle, 1, [](const Tick&) { return 0; });
}

/// How many moments of the cycle the ticks met.
double moments(std::span<const Tick> ticks, std::uint64_t cycle) {
  return pairs(static_cast<double>(ticks.size())) / std::max(pairs_in_step(ticks, cycle), 1.0);
}

// Only the first tick after a sleep counts. The others follow it whatever the rhythm, and on a
// shared CPU the scheduler itself takes turns by the tick.
std::optional<double> moments_between_sleeps(std::span<const Tick> ticks) {
  std::vector<Tick> wakes;
  for (std::size_t index = 1; index < ticks.size(); ++index) {
    if (ticks[index].follows_sleep && ticks[index].number > ticks[index - 1].number + 1) {
      wakes.push_back(ticks[index]);
    }
  }
  const auto count = static_cast<double>(wakes.size());
  std::optional<double> fewest;
  for (std::uint64_t cycle = 2; cycle <= kLongestCycle; ++cycle) {
    const double found = pairs_in_step(wakes, cycle);
    const double by_chance = pairs(count) / static_cast<double>(cycle);
    // Each moment is met several times over, and far more often than by chance.
    if (found < 2 * count || found < 1.5 * by_chance + 8 * std::sqrt(by_chance) + 8) continue;
    fewest = std::min(fewest.value_or(INFINITY), moments(ticks, cycle));
  }
  return fewest;
}

// A loop that spins until its next deadline never sleeps, but is at one place at each moment.
std::optional<double> moments_of_places(std::span<const Tick> ticks, std::size_t places) {
  constexpr std::size_t kEnoughCycles = 16;
  const auto agreement = [&](std::uint64_t cycle) {
    return pairs_in_step(ticks, cycle, places, [](const Tick& tick) { return tick.place; }) /
           std::max(pairs_in_step(ticks, cycle), 1.0);
  };
  std::size_t moves = 0;
  for (std::size_t index = 1; index < ticks.size(); ++index) {
    moves += ticks[index].place != ticks[index - 1].place ? 1 : 0;
  }
  const double by_chance = agreement(1);
  for (std::uint64_t cycle = 2; cycle <= kLongestCycleOfPlaces; ++cycle) {
    if (ticks.size() < kEnoughCycles * cycle || moves * cycle < ticks.size()) continue;
    if (agreement(cycle) > by_chance + std::max(0.15, by_chance / 4)) return moments(ticks, cycle);
  }
  return std::nullopt;
}

}  // namespace

void TickRhythm::add(Hit hit) {
  if (block_.size() == kBlock) judge_block();
  block_.push_back(hit);
}

void TickRhythm::set_last_place(std::uint32_t place) {
  if (!block_.empty()) block_.back().place = place;
}

void TickRhythm::add(const TickRhythm& other) {
  for (const Hit& hit : other.block_) add(hit);
  hits_ += other.hits_;
  sleeps_within_a_tick_ += other.sleeps_within_a_tick_;
  hits_in_step_ += other.hits_in_step_;
  hits_per_moment_ += other.hits_per_moment_;
}

void TickRhythm::judge_block() {
  std::ranges::sort(block_, {}, &Hit::time_ns);
  std::map<std::uint32_t, std::uint32_t> places;
  std::vector<Tick> ticks;
  ticks.reserve(block_.size());
  for (const Hit& hit : block_) {
    ticks.push_back({(hit.time_ns - block_.front().time_ns + tick_ns_ / 2) / tick_ns_,
                     places.try_emplace(hit.place, places.size()).first->second,
                     hit.follows_sleep});
  }
  block_.clear();
  hits_ += ticks.size();
  for (std::size_t index = 1; index < ticks.size(); ++index) {
    const bool is_next = ticks[index].number <= ticks[index - 1].number + 1;
    sleeps_within_a_tick_ += is_next && ticks[index].follows_sleep ? 1 : 0;
  }
  std::optional<double> found = moments_between_sleeps(ticks);
  if (!found) found = moments_of_places(ticks, places.size());
  if (!found) return;
  hits_in_step_ += ticks.size();
  hits_per_moment_ += static_cast<double>(ticks.size()) / *found;
}

// Later blocks meet the same moments as earlier ones, so their errors add up and do not cancel.
TickRhythm::Verdict TickRhythm::judge() {
  judge_block();
  if (hits_ == 0) return {};
  const double share = static_cast<double>(hits_in_step_) / static_cast<double>(hits_);
  return {hits_, hits_in_step_, std::max(1 - share + share * hits_per_moment_, 1.0),
          sleeps_within_a_tick_ > hits_ * 9 / 10};
}

}  // namespace callsift
