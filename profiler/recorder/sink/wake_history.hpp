// What a whole run has shown of how long each stack waits, and of the delays after waits. It helps
// where the kernel's sum of delays fits several waits, and after a thread's last reading of it.
#pragma once

#include <array>
#include <unordered_map>

#include "model/profile.hpp"
#include "profiler/recorder/sink/wake_delays.hpp"

namespace callsift {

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
