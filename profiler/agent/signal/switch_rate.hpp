// Says when a thread switches too often for a perf clock, which the kernel must stop and start at
// each switch. In a virtual machine that takes microseconds.
#pragma once

#include <cstdint>

namespace callsift::agent {

class SwitchRate {
 public:
  struct Counts {
    std::uint64_t cpu_ns = 0;
    std::uint64_t switches = 0;
  };

  void start(const Counts& now) { since_ = now; }

  /// For a thread that has a clock.
  bool is_too_high(const Counts& now) {
    constexpr std::uint64_t kEnoughSwitches = 256;
    if (now.switches - since_.switches < kEnoughSwitches) return false;
    const bool is_high = exceeds_limit(now, 1);
    start(now);
    return is_high;
  }

  /// For one that has none. Each time it must stay calm for longer.
  bool has_calmed(const Counts& now) {
    if (now.cpu_ns - since_.cpu_ns < calm_ns_) return false;
    const bool is_calm = !exceeds_limit(now, 2);
    start(now);
    if (is_calm) calm_ns_ *= 2;
    return is_calm;
  }

 private:
  // A loop that a timer drives, even at some kilohertz, does more than this for each switch.
  bool exceeds_limit(const Counts& now, std::uint64_t caution) const {
    constexpr std::uint64_t kLeastWorkNs = 20'000;
    return now.cpu_ns - since_.cpu_ns < (now.switches - since_.switches) * caution * kLeastWorkNs;
  }

  Counts since_;
  std::uint64_t calm_ns_ = 20'000'000;
};

}  // namespace callsift::agent
