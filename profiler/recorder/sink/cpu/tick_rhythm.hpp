// Finds work that keeps time with the kernel's tick. Ticks then meet the same few moments of its
// cycle again and again, and say no more than those few would.
#pragma once

#include <cstdint>
#include <vector>

namespace callsift {

/// A tick that found the thread running.
struct TickHit {
  std::uint64_t time_ns = 0;
  std::uint32_t place = 0;    // any number that tells parts of the program apart
  std::uint32_t sleeps = 0;   // since the hit before
  std::uint64_t work_ns = 0;  // CPU time since then; 0 for a thread's first
  bool reads_wall_clock = false;
  std::uint8_t reading_phase = 0;  // not 0 if it has just read that clock: when, round a tick
};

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
