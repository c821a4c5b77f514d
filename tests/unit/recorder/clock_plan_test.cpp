#include "profiler/agent/signal/clock_plan.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "profiler/agent/signal/switch_rate.hpp"

namespace callsift::agent {
namespace {

constexpr std::uint64_t kPeriodNs = 1'000'000;
constexpr int kPlans = 100'000;

ClockPlan plan_number(int index) {
  const double chance = (index + 0.5) / kPlans;
  return ClockPlan::draw(kPeriodNs, 0, chance, chance);
}

TEST(ClockPlanTest, EveryAgeOfAThreadWeighsTheSame) {
  constexpr std::uint64_t kBinNs = kPeriodNs / 10;
  std::vector<double> weights(300);
  for (int index = 0; index < kPlans; ++index) {
    const ClockPlan plan = plan_number(index);
    weights.at(plan.first_ns / kBinNs) += static_cast<double>(plan.first_weight_ns());
    for (std::uint64_t firing = 1; firing * plan.step_ns / kBinNs < weights.size(); ++firing) {
      weights[firing * plan.step_ns / kBinNs] +=
          static_cast<double>(plan.period_ns()) * plan.correction(firing);
    }
  }
  double sum = 0;
  for (std::size_t bin = 0; bin < weights.size(); ++bin) {
    const double weight = weights[bin] / kPlans / kBinNs;
    const bool is_young = (bin + 1) * kBinNs < ClockPlan::kSpansOfYouth * plan_number(0).span_ns;
    // Later, a ripple is left in, which cancels within two periods.
    EXPECT_NEAR(weight, 1, is_young ? 0.005 : 0.15) << bin;
    sum += weight;
    EXPECT_NEAR(sum / static_cast<double>(bin + 1), 1, 0.01) << bin;
  }
}

TEST(ClockPlanTest, TheMeanRateIsTheWantedOne) {
  double rate = 0;
  for (int index = 0; index < kPlans; ++index) {
    rate += 1e9 / static_cast<double>(plan_number(index).period_ns()) / kPlans;
  }
  EXPECT_NEAR(rate, 1000, 1);
}

TEST(SwitchRateTest, AFastTimerLoopKeepsItsClockAndAHandOverDoesNot) {
  SwitchRate rate;
  EXPECT_FALSE(rate.is_too_high({.cpu_ns = 400'000'000, .switches = 8000}));
  rate.start({});
  EXPECT_TRUE(rate.is_too_high({.cpu_ns = 5'000'000, .switches = 1000}));
  EXPECT_FALSE(rate.has_calmed({.cpu_ns = 30'000'000, .switches = 6000}));
  EXPECT_TRUE(rate.has_calmed({.cpu_ns = 60'000'000, .switches = 6010}));
}

}  // namespace
}  // namespace callsift::agent
