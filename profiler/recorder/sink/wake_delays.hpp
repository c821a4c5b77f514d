// A wrapper's time for a wait includes the wait for a CPU that followed it. The kernel counts those
// delays only as a sum, which this divides among the waits that ended between two readings of it.
#pragma once

#include <span>

namespace callsift {

/// In nanoseconds, as are all times here.
struct WakeDelay {
  double least = 0;  // a look saw it ready to run this long before the call ended
  double most = 0;
  double overrun = 0;  // how much longer than usual the call took
  double estimate = 0;
  double variance = 0;
};

/// What the kernel counted between the two readings.
struct Delays {
  double sum = 0;
  double other_turns = 0;      // on a CPU, after a preemption or a wait that was not timed
  double room_for_others = 0;  // time off the CPU outside the timed waits
};

/// Even an idle CPU takes this long, at most, to start a thread.
inline constexpr double kLongestPromptWakeNs = 50'000;
inline constexpr double kUsualPromptWakeNs = 10'000;

void divide_delays(Delays delays, std::span<WakeDelay> waits);

}  // namespace callsift
