// Signs, in a thread's ticks, that they keep meeting the same moments of its work.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace callsift {

/// A tick that found the thread running.
struct TickHit {
  std::uint64_t time_ns = 0;
  std::uint32_t place = 0;    // any number that tells parts of the program apart
  std::uint32_t sleeps = 0;   // since the hit before
  std::uint64_t work_ns = 0;  // CPU time since then; 0 for a thread's first
  bool reads_wall_clock = false;
  std::uint8_t reading_phase = 0;  // not 0 if it has just read that clock: see protocol::Tick
};

struct RhythmSigns {
  std::optional<double> moments;  // how many different ones were met, if they are few
  bool may_spin = false;          // to deadlines that divide the tick
  std::uint64_t sleeps_within_a_tick = 0;
  std::uint64_t after_broken_turns = 0;  // the thread gave up its CPU between ticks
};

/// `hits` are in the order of their times.
RhythmSigns find_rhythm(std::span<const TickHit> hits, std::uint64_t tick_ns);

}  // namespace callsift
