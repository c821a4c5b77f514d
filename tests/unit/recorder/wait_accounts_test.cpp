#include <gtest/gtest.h>

#include <array>

#include "model/sample_variance.hpp"
#include "profiler/recorder/sink/blocked_estimates.hpp"
#include "profiler/recorder/sink/wake_delays.hpp"

namespace callsift {
namespace {

TEST(WakeDelays, TheOnlyWaitGetsItAllWithoutDoubt) {
  std::array waits{WakeDelay{.most = 5e6}};
  divide_delays({.sum = 3e6}, waits);
  EXPECT_NEAR(waits[0].estimate, 3e6, 1);
  EXPECT_NEAR(waits[0].variance, 0, 1);
}

TEST(WakeDelays, PromptWakesAreEqualWhateverTheWaitsLength) {
  std::array waits{WakeDelay{.most = 1e5}, WakeDelay{.most = 5e6}};
  divide_delays({.sum = 4e4}, waits);
  EXPECT_NEAR(waits[0].estimate, 2e4, 1);
  EXPECT_NEAR(waits[1].estimate, 2e4, 1);
}

TEST(WakeDelays, ALongDelayGoesToTheWaitThatWasSeenReady) {
  std::array waits{WakeDelay{.least = 2e6, .most = 3.1e6}, WakeDelay{.most = 1e6}};
  divide_delays({.sum = 3e6}, waits);
  EXPECT_GT(waits[0].estimate, 2.8e6);
  EXPECT_NEAR(waits[0].estimate + waits[1].estimate, 3e6, 1);
}

TEST(WakeDelays, ADelayThatFitsEitherWaitLeavesDoubtOnBoth) {
  std::array waits{WakeDelay{.most = 4e6}, WakeDelay{.most = 4e6}};
  divide_delays({.sum = 2e6}, waits);
  for (const WakeDelay& wait : waits) EXPECT_NEAR(wait.variance, 1e6 * 1e6, 0.15e12);
}

TEST(BlockedEstimates, AreScaledUpOnlyAsFarAsChanceGoes) {
  for (const auto& [room, weight] : {std::pair(50e3, 500U), {130e3, 1300U}, {400e3, 1000U}}) {
    std::vector<Sample> estimates(100, {.weight = 1000, .state = State::blocked});
    EstimateFit().fit(estimates, room);
    EXPECT_EQ(estimates.front().weight, weight) << room;
  }
}

TEST(BlockedEstimates, WhatIsAlwaysScaledAwayDoesNotAverageOut) {
  EstimateFit fit;
  double variance = 0;
  for (int batch = 0; batch < 100; ++batch) {
    std::vector<Sample> estimates(100, {.weight = 1000, .state = State::blocked});
    fit.fit(estimates, 80e3);
    for (const Sample& sample : estimates) variance += variance_of(sample);
  }
  EXPECT_GT(std::sqrt(variance), 100 * 20e3 / 2);
}

}  // namespace
}  // namespace callsift
