// Decides when the recorder next drains the rings and looks at blocked threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <utility>

namespace callsift {

/// One look at every thread.
struct Round {
  std::uint64_t time_ns = 0;
  std::uint64_t gap_ns = 0;  // since the one before
  /// A look that comes late had to wait for a CPU, and often gets the one that a thread has just
  /// left. It would find the starts of waits, however short. So it counts for little, and the
  /// punctual ones for that much more.
  double trust = 1;
};

class Pacing {
 public:
  /// Something happened that only frequent looks can follow.
  void speed_up(std::uint64_t now_ns) {
    if (now_ns >= std::exchange(frequent_until_ns_, now_ns + kFrequentForNs)) {
      due_ns_ = std::min(due_ns_, now_ns + gap_of_about(kFrequentPeriodNs));
    }
  }

  Round begin_round(std::uint64_t now_ns) {
    const std::uint64_t before_ns = std::exchange(round_ns_, now_ns);
    const std::uint64_t gap_ns = before_ns != 0 ? now_ns - before_ns : kFrequentPeriodNs;
    const bool is_late =
        before_ns != 0 && now_ns > due_ns_ + std::max(kPunctualNs, period_ns_ / 20);
    const double trust = is_late ? kTrustInLateLook : 1;
    const Round round{now_ns, gap_ns, trust / std::max(usual_trust_, kTrustInLateLook)};
    usual_trust_ += (trust - usual_trust_) * std::min(static_cast<double>(gap_ns) / 2e8, 0.25);
    return round;
  }

  void after_round(std::uint64_t now_ns, std::uint64_t cpu_spent_ns, bool observes) {
    std::uint64_t period = kDrainPeriodNs;
    if (observes) {
      // An average, or the gap after a look would depend on what that look found.
      usual_cost_ns_ += std::min(cpu_spent_ns, kLongestPeriodNs) / 16 - usual_cost_ns_ / 16;
      period = now_ns < frequent_until_ns_ ? kFrequentPeriodNs : kUsualPeriodNs;
      period = std::clamp(usual_cost_ns_ * kIdleForEachBusy, period, kLongestPeriodNs);
    }
    // From the time that was due, since a delay may have ended at a moment of the program's making.
    period_ns_ = period;
    due_ns_ = std::max(due_ns_, now_ns - std::min(now_ns, 8 * period));
    while (due_ns_ <= now_ns) due_ns_ += gap_of_about(period);
  }

  std::uint64_t due_ns() const { return due_ns_; }

 private:
  // At random, so as not to fall in step with the program.
  std::uint64_t gap_of_about(std::uint64_t period) {
    return std::uniform_int_distribution(period / 2, period * 3 / 2)(random_);
  }

  static constexpr std::uint64_t kDrainPeriodNs = 20'000'000;
  static constexpr std::uint64_t kFrequentPeriodNs = 2'000'000;
  static constexpr std::uint64_t kUsualPeriodNs = 8'000'000;
  static constexpr std::uint64_t kLongestPeriodNs = 100'000'000;
  static constexpr std::uint64_t kFrequentForNs = 200'000'000;
  static constexpr std::uint64_t kIdleForEachBusy = 25;
  static constexpr std::uint64_t kPunctualNs = 200'000;
  static constexpr double kTrustInLateLook = 0.02;

  std::uint64_t due_ns_ = 0;
  std::uint64_t frequent_until_ns_ = 0;
  std::uint64_t round_ns_ = 0;
  std::uint64_t period_ns_ = 0;
  double usual_trust_ = 1;  // over time
  std::uint64_t usual_cost_ns_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

/// Asks the kernel to wake this thread when it is due. Otherwise it is woken along with a timer of
/// the program's, or when the program leaves the CPU, and its looks see only those moments.
void ask_for_punctual_wakes();

}  // namespace callsift
