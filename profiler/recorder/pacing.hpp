// Decides when the recorder next drains the rings and looks at blocked threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

namespace callsift {

class Pacing {
 public:
  /// Something happened that only frequent looks can follow.
  void stir(std::uint64_t now_ns) {
    lively_until_ns_ = now_ns + kLivelyForNs;
    due_ns_ = std::min(due_ns_, now_ns + kLivelyPeriodNs);
  }

  void after_round(std::uint64_t now_ns, std::uint64_t cpu_spent_ns, bool observes) {
    std::uint64_t period = kDrainPeriodNs;
    if (observes) {
      period = now_ns < lively_until_ns_ ? kLivelyPeriodNs : kCalmPeriodNs;
      period = std::clamp(cpu_spent_ns * kIdleForEachBusy, period, kLongestPeriodNs);
    }
    // At random, so as not to fall in step with the program.
    due_ns_ = now_ns + std::uniform_int_distribution(period / 2, period * 3 / 2)(random_);
  }

  std::uint64_t due_ns() const { return due_ns_; }

 private:
  static constexpr std::uint64_t kDrainPeriodNs = 20'000'000;
  static constexpr std::uint64_t kLivelyPeriodNs = 2'000'000;
  static constexpr std::uint64_t kCalmPeriodNs = 8'000'000;
  static constexpr std::uint64_t kLongestPeriodNs = 100'000'000;
  static constexpr std::uint64_t kLivelyForNs = 200'000'000;
  static constexpr std::uint64_t kIdleForEachBusy = 25;

  std::uint64_t due_ns_ = 0;
  std::uint64_t lively_until_ns_ = 0;
  std::minstd_rand random_;
};

}  // namespace callsift
