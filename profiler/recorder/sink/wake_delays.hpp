// A wrapper's time for a wait includes the wait for a CPU that followed it. The kernel counts those
// delays only as a sum, which this divides among the waits that ended between two readings of it.
#pragma once

#include <array>
#include <span>
#include <unordered_map>

#include "model/profile.hpp"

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

/// What a whole run has shown of how long each stack waits, and of the delays after waits. It helps
/// where the kernel's sum of delays fits several waits, and after a thread's last reading of it.
class WakeHistory {
 public:
  /// Returns by how much the call outlasted the quicker ones of its stack.
  double add_call(StackId stack, double duration_ns);
  /// One that the kernel's sum vouches for.
  void add_delay(const WakeDelay& delay);

  /// For a delay that no sum covers: calls of its stack are delayed as much as others are, on
  /// average, and the more so the longer they took.
  void guess(StackId stack, WakeDelay& delay) const;

 private:
  struct Calls {
    std::array<float, 16> latest_ns{};
    std::uint64_t count = 0;
    double mean_overrun_ns = 0;
  };

  std::unordered_map<StackId, Calls> calls_;
  std::uint64_t delays_ = 0;
  double mean_delay_ns_ = 0;
  double mean_square_ = 0;
};

}  // namespace callsift
