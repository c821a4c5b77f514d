// Finds work that keeps time with the kernel's tick. Ticks then meet the same few moments of its
// cycle again and again, and say no more than those few would.
#pragma once

#include <cstdint>
#include <vector>

#include "profiler/recorder/sink/cpu/rhythm_signs.hpp"

namespace callsift {

class TickRhythm {
 public:
  explicit TickRhythm(std::uint64_t tick_ns) : tick_ns_(tick_ns) {}

  void add(TickHit hit);
  void place_last(std::uint32_t place, bool reads_wall_clock);
  /// Takes in another thread's.
  void add(const TickRhythm& other);

  struct Verdict {
    std::uint64_t hits = 0;
    std::uint64_t hits_in_step = 0;
    double widening = 1;                   // of the variance
    bool each_tick_follows_sleep = false;  // and none is missed
    bool may_spin = false;
    double broken_turns = 0;  // the share of hits that follow one
  };
  Verdict judge();

 private:
  void judge_block();

  std::uint64_t tick_ns_;
  std::vector<TickHit> block_;
  std::uint64_t hits_ = 0;
  std::uint64_t hits_in_step_ = 0;
  std::uint64_t sleeps_within_a_tick_ = 0;
  std::uint64_t after_broken_turns_ = 0;
  std::uint64_t spinning_hits_ = 0;
  double hits_per_moment_ = 0;  // summed over the blocks that were in step
};

}  // namespace callsift
