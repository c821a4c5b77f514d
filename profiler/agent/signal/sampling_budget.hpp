// Holds sampling to a twentieth of a thread's time, after a burst for cold caches.
#pragma once

#include <algorithm>
#include <cstdint>

namespace callsift::agent {

class SamplingBudget {
 public:
  void earn(std::uint64_t cpu_ns) { overspent_ns_ -= std::min(overspent_ns_, cpu_ns / kDivisor); }

  /// The dearest sample so far is free. The first walk of a deep stack pays for page faults, or an
  /// emulator's translation, and says nothing of the next, so it must not silence the thread.
  void spend(std::uint64_t cost_ns) {
    overspent_ns_ += std::min(cost_ns, dearest_ns_);
    dearest_ns_ = std::max(cost_ns, dearest_ns_);
  }

  [[nodiscard]] bool is_spent() const { return overspent_ns_ > kBurstNs; }

 private:
  static constexpr std::uint64_t kDivisor = 20;
  static constexpr std::uint64_t kBurstNs = 10'000'000;

  std::uint64_t overspent_ns_ = 0;
  std::uint64_t dearest_ns_ = 0;
};

}  // namespace callsift::agent
