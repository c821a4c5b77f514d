#include "profiler/recorder/sink/cpu/tick_rhythm.hpp"

#include <algorithm>

namespace callsift {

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
