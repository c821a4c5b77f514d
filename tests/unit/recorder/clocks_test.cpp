#include "profiler/recorder/clocks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace callsift {
namespace {

constexpr std::uint64_t kSecondNs = 1'000'000'000;
constexpr std::uint64_t kDeliveryNs = 8'000;  // the kernel's time for one perf signal
constexpr std::uint64_t kTicks = 40;

// How many of the ticks fall in a delivery, at the worst offset between the two clocks.
std::uint64_t most_ticks_in_deliveries(std::uint64_t period_ns, std::uint64_t tick_ns) {
  std::vector<std::uint64_t> phases(kTicks);
  for (std::uint64_t tick = 0; tick < kTicks; ++tick) phases[tick] = tick * tick_ns % period_ns;
  std::uint64_t most = 0;
  for (const std::uint64_t start : phases) {
    most = std::max<std::uint64_t>(most, std::ranges::count_if(phases, [&](std::uint64_t phase) {
                                     return (phase + period_ns - start) % period_ns < kDeliveryNs;
                                   }));
  }
  return most;
}

TEST(ClocksTest, NoRateKeepsStepWithTheTick) {
  for (const std::uint64_t tick_hz : {100, 250, 300, 1000}) {
    for (std::uint64_t rate = tick_hz + 1; rate <= 10'000; ++rate) {
      const std::uint64_t wanted_ns = kSecondNs / rate;
      const std::uint64_t tick_ns = kSecondNs / tick_hz;
      const std::uint64_t period_ns = period_out_of_step(wanted_ns, tick_ns);
      ASSERT_LE(std::max(period_ns, wanted_ns) - std::min(period_ns, wanted_ns), wanted_ns / 100)
          << rate << " Hz, tick " << tick_hz;
      const std::uint64_t fair_share = (kTicks * kDeliveryNs + period_ns - 1) / period_ns;
      ASSERT_LE(most_ticks_in_deliveries(period_ns, tick_ns), fair_share + 2)
          << rate << " Hz, tick " << tick_hz;
    }
  }
}

}  // namespace
}  // namespace callsift
