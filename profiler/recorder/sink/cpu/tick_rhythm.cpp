#include "profiler/recorder/sink/cpu/tick_rhythm.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <utility>

namespace callsift {
namespace {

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

// On a shared CPU the cycle is blurred, but the scheduler may still bring each tick to one point
// of a burst. Whole bursts then lie between two ticks. By chance that is so for under a third.
bool meets_one_point_of_bursts(std::span<const TickHit> hits) {
  double work_ns = 0;
  double sleeps = 0;
  for (const TickHit& hit : hits) {
    if (hit.work_ns == 0) continue;
    work_ns += static_cast<double>(hit.work_ns);
    sleeps += hit.sleeps;
  }
  double after_sleep = 0;
  double at_same_point = 0;
  for (const TickHit& hit : hits) {
    if (hit.work_ns == 0 || hit.sleeps == 0) continue;
    const double bursts = static_cast<double>(hit.work_ns) / work_ns * sleeps;
    after_sleep += 1;
    at_same_point += std::abs(bursts - hit.sleeps) < 0.15 ? 1 : 0;
  }
  return 2 * after_sleep > static_cast<double>(hits.size()) &&
         at_same_point > 0.35 * after_sleep + 2 * std::sqrt(after_sleep);
}

// A cycle that divides the tick brings the same number of sleeps in each, or fewer if it is late.
bool sleeps_as_often_in_each_tick(std::span<const TickHit> hits, std::span<const Tick> ticks) {
  constexpr std::size_t kEnoughHits = 20;
  std::map<double, std::size_t> counts;
  for (std::size_t index = 1; index < hits.size(); ++index) {
    const std::uint64_t gap = ticks[index].number - ticks[index - 1].number;
    if (gap != 0 && hits[index].work_ns != 0)
      ++counts[hits[index].sleeps / static_cast<double>(gap)];
  }
  if (hits.size() < kEnoughHits || counts.empty()) return false;
  const auto usual = std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second);
  std::size_t more = 0;
  for (auto next = std::next(usual); next != counts.end(); ++next) more += next->second;
  return usual->first >= 1 && usual->second > hits.size() / 3 && more <= usual->second / 10;
}

bool is_in_one_place(std::span<const TickHit> hits) {
  std::map<std::uint32_t, std::size_t> counts;
  std::size_t elsewhere = 0;
  std::size_t most = 0;
  for (const TickHit& hit : hits) {
    if (hit.reads_wall_clock) continue;
    ++elsewhere;
    most = std::max(most, ++counts[hit.place]);
  }
  return most >= elsewhere * 19 / 20;
}

// A tick that ends a turn on a shared CPU is seen only when the next begins, which hides any cycle.
bool takes_turns(std::span<const Tick> ticks) {
  std::size_t turns = 0;
  for (std::size_t index = 1; index < ticks.size(); ++index) {
    turns += ticks[index].number > ticks[index - 1].number + 1 ? 1 : 0;
  }
  return turns > ticks.size() / 5;
}

// A loop in step with the tick has read the clock at the same few moments before it, or within one
// stretch if work of varying length comes first.
bool are_all_round_the_tick(std::span<const std::uint8_t> phases) {
  constexpr double kManyMoments = 24;
  std::map<int, double> counts;
  double alike = 0;
  for (const std::uint8_t phase : phases) alike += counts[phase]++;
  int last = counts.rbegin()->first - UINT8_MAX;
  for (const auto& [phase, count] : counts) {
    if (phase - std::exchange(last, phase) > UINT8_MAX / 4) return false;
  }
  return pairs(static_cast<double>(phases.size())) > kManyMoments * alike;
}

// If a spinning loop's cycle divides the gap between its ticks, nothing shows but that it watches
// the clock.
bool may_spin_in_step(std::span<const TickHit> hits, std::span<const Tick> ticks) {
  constexpr std::size_t kEnoughHits = 50;
  std::uint64_t sleeps = 0;
  std::vector<std::uint8_t> phases;
  for (const TickHit& hit : hits) {
    sleeps += hit.sleeps;
    if (hit.reading_phase != 0) phases.push_back(hit.reading_phase);
  }
  if (hits.size() < kEnoughHits || sleeps >= hits.size() / 10) return false;
  if (2 * phases.size() > hits.size()) {
    return !are_all_round_the_tick(phases) && (is_in_one_place(hits) || takes_turns(ticks));
  }
  return std::ranges::any_of(hits, &TickHit::reads_wall_clock) && is_in_one_place(hits);
}

// A yield leaves a piece of work that no tick ended, before a whole turn.
bool follows_broken_turn(const TickHit& hit, std::uint64_t tick_ns) {
  const bool is_whole_ticks = (hit.work_ns + tick_ns / 16) % tick_ns < tick_ns / 8;
  return hit.work_ns != 0 && (hit.sleeps != 0 || (hit.work_ns > tick_ns && !is_whole_ticks));
}

struct RhythmSigns {
  std::optional<double> moments;  // how many different ones were met, if they are few
  bool may_spin = false;          // to deadlines that divide the tick
  std::uint64_t sleeps_within_a_tick = 0;
  std::uint64_t after_broken_turns = 0;  // the thread gave up its CPU between ticks
};

/// `hits` are in the order of their times.
RhythmSigns find_rhythm(std::span<const TickHit> hits, std::uint64_t tick_ns) {
  RhythmSigns signs;
  std::map<std::uint32_t, std::uint32_t> places;
  std::vector<Tick> ticks;
  ticks.reserve(hits.size());
  for (const TickHit& hit : hits) {
    const Tick tick{(hit.time_ns - hits.front().time_ns + tick_ns / 2) / tick_ns,
                    places.try_emplace(hit.place, places.size()).first->second, hit.sleeps != 0};
    if (tick.follows_sleep && !ticks.empty() && tick.number <= ticks.back().number + 1) {
      ++signs.sleeps_within_a_tick;
    }
    if (follows_broken_turn(hit, tick_ns)) ++signs.after_broken_turns;
    ticks.push_back(tick);
  }
  signs.moments = moments_between_sleeps(ticks);
  if (!signs.moments) signs.moments = moments_of_places(ticks, places.size());
  if (!signs.moments &&
      (meets_one_point_of_bursts(hits) || sleeps_as_often_in_each_tick(hits, ticks))) {
    signs.moments = 2;
  }
  signs.may_spin = !signs.moments && may_spin_in_step(hits, ticks);
  return signs;
}

}  // namespace

void TickRhythm::add(TickHit hit) {
  constexpr std::size_t kBlock = 1024;
  if (block_.size() == kBlock) judge_block();
  block_.push_back(hit);
}

void TickRhythm::place_last(std::uint32_t place, bool reads_wall_clock) {
  if (block_.empty()) return;
  block_.back().place = place;
  block_.back().reads_wall_clock = reads_wall_clock;
}

void TickRhythm::add(const TickRhythm& other) {
  for (const TickHit& hit : other.block_) add(hit);
  hits_ += other.hits_;
  spinning_hits_ += other.spinning_hits_;
  hits_in_step_ += other.hits_in_step_;
  sleeps_within_a_tick_ += other.sleeps_within_a_tick_;
  after_broken_turns_ += other.after_broken_turns_;
  hits_per_moment_ += other.hits_per_moment_;
}

void TickRhythm::judge_block() {
  std::ranges::sort(block_, {}, &TickHit::time_ns);
  const RhythmSigns signs = find_rhythm(block_, tick_ns_);
  hits_ += block_.size();
  sleeps_within_a_tick_ += signs.sleeps_within_a_tick;
  after_broken_turns_ += signs.after_broken_turns;
  if (signs.may_spin) spinning_hits_ += block_.size();
  if (signs.moments) {
    hits_in_step_ += block_.size();
    // They are not even drawn at random, so each counts for half a sample.
    hits_per_moment_ += 2 * static_cast<double>(block_.size()) / *signs.moments;
  }
  block_.clear();
}

// Later blocks meet the same moments as earlier ones, so their errors add up and do not cancel.
TickRhythm::Verdict TickRhythm::judge() {
  judge_block();
  if (hits_ == 0) return {};
  const double share = static_cast<double>(hits_in_step_) / static_cast<double>(hits_);
  return {.hits = hits_,
          .hits_in_step = hits_in_step_,
          .widening = std::max(1 - share + share * hits_per_moment_, 1.0),
          .each_tick_follows_sleep = sleeps_within_a_tick_ > hits_ * 9 / 10,
          .may_spin = spinning_hits_ > hits_ / 2,
          .broken_turns = static_cast<double>(after_broken_turns_) / static_cast<double>(hits_)};
}

}  // namespace callsift
