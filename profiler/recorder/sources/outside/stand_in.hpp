// A clock that is shared with heirs keeps its period, and so may keep step with a loop. A thread
// whose samples repeat therefore gets a second clock to itself, whose period can vary.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "model/profile.hpp"
#include "profiler/recorder/sources/outside/clock_table.hpp"
#include "profiler/recorder/sources/outside/firings.hpp"

namespace callsift {

/// Notices samples that keep meeting the same few calls in the same order.
class Repeats {
 public:
  /// `stack` is outermost first. Its last frame does not count.
  void saw(std::span<const LocationId> stack);

  /// As they would if the clock met the same few moments of each round.
  bool may_be_in_step() const;

 private:
  // A clock that meets more moments of a round than this is seldom far out.
  static constexpr std::size_t kLongestCycle = 8;

  std::array<std::uint64_t, kLongestCycle> latest_{};  // the last one first
  std::array<std::uint64_t, kLongestCycle> runs_{};    // of samples like the one so far back
};

class StandIn {
 public:
  Repeats repeats;
  Firings firings;

  ClockNumber clock() const { return clock_; }
  /// Whether its samples count at that time, and not the shared clock's.
  bool covers(std::uint64_t time_ns) const { return clock_ != 0 && time_ns >= opened_ns_; }

  /// Does nothing where the kernel refuses, or descriptors are short.
  void open(ClockTable& clocks, Task task, const ClockPlan& plan);
  /// It ends after many, and is opened anew if the samples still repeat.
  void saw_firing(ClockTable& clocks, std::uint64_t time_ns);
  void close_if_idle(ClockTable& clocks, std::uint64_t now_ns);
  void close(ClockTable& clocks);

 private:
  ClockNumber clock_ = 0;
  std::uint64_t opened_ns_ = 0;
  std::uint64_t firings_left_ = 0;
  std::uint64_t used_ns_ = 0;
};

}  // namespace callsift
