#include <gtest/gtest.h>

#include <set>

#include "profiler/recorder/sources/outside/firings.hpp"
#include "profiler/recorder/sources/outside/perf/clock_plan.hpp"
#include "profiler/recorder/sources/outside/stand_in.hpp"
#include "profiler/recorder/sources/outside/young_life.hpp"

namespace callsift {
namespace {

TEST(Firings, WeightsAddUpToLivesOfAnyLengthOnAverage) {
  constexpr std::uint64_t kPeriod = 1000;
  double weights = 0, lives = 0;
  for (std::uint64_t life = kPeriod; life < 5 * kPeriod; ++life) {
    Firings firings;
    for (std::uint64_t age = kPeriod; age <= life; age += kPeriod) {
      weights += static_cast<double>(firings.weigh(0, kPeriod, age));
    }
    lives += static_cast<double>(life);
  }
  EXPECT_NEAR(weights / lives, 1, 0.001);
}

TEST(Firings, ANewPeriodHoldsFromItsTimeAndOnItsCpu) {
  Firings firings;
  for (const std::size_t ring : {0, 1}) firings.weigh(ring, 1000, 1);
  firings.saw_new_period(0, 1200, 50);
  EXPECT_EQ(firings.weigh(0, 1000, 49), 1000);
  EXPECT_EQ(firings.weigh(0, 1000, 60), 1800);
  EXPECT_EQ(firings.weigh(0, 1000, 70), 1200);
  EXPECT_EQ(firings.weigh(1, 1000, 80), 1000);
}

// Each sample is at another place in the function that one of `cycle` calls leads to.
void see_calls(Repeats& repeats, LocationId cycle, LocationId samples) {
  for (LocationId sample = 0; sample < samples; ++sample)
    repeats.saw(std::array<LocationId, 3>{0, 1 + sample % cycle, 1000 + sample});
}

TEST(Repeats, OnlyAShortCycleOfCallsMayBeInStep) {
  for (LocationId cycle = 1; cycle <= 12; ++cycle) {
    Repeats repeats;
    see_calls(repeats, cycle, 12);
    EXPECT_FALSE(repeats.may_be_in_step()) << cycle;
    see_calls(repeats, cycle, 24);
    EXPECT_EQ(repeats.may_be_in_step(), cycle <= 8) << cycle;
  }
}

TEST(YoungLife, CountsItsTimeItsSwitchesAndTheFiringsThatBroughtNothing) {
  YoungLife life(1, 100, 1000);
  life.saw_switch({}, 0, 1030);
  EXPECT_TRUE(life.saw_firing(0, 100, 1130));
  life.saw_switch({.leaves_cpu = true, .is_preempted = true}, 0, 1380);  // two fell in the kernel
  life.saw_switch({}, 1, 1400);
  life.saw_switch({.leaves_cpu = true}, 1, 1490);  // too soon for this CPU's clock
  life.saw_switch({}, 1, 2000);
  life.saw_running(1, 2005);
  EXPECT_EQ(life.counters().running_ns, 350 + 95);
  EXPECT_EQ(life.counters().runnable_ns, 30 + 20);
  EXPECT_EQ(life.counters().voluntary_switches, 1);
  EXPECT_EQ(life.counters().involuntary_switches, 1);
  EXPECT_EQ(life.missed_ns(), 200);
}

TEST(PerfClockPlan, PeriodsMeetRoundCyclesAllOver) {
  constexpr std::uint64_t kParts = 10;
  for (const std::uint64_t wanted : {1'000'000, 4'000'000, 10'000'000}) {
    const std::uint64_t period = period_out_of_step(wanted);
    for (const std::uint64_t cycle : {1'000'000, 4'000'000, 10'000'000, 20'000'000}) {
      std::set<std::uint64_t> met;
      for (std::uint64_t firing = 0; firing < 200; ++firing)
        met.insert(firing * period % cycle * kParts / cycle);
      EXPECT_EQ(met.size(), kParts) << period << " in " << cycle;
    }
  }
}

TEST(PerfClockPlan, ARingHoldsTheSamplesOfSixteenMilliseconds) {
  EXPECT_EQ(copy_size_for(4 << 20, 4'000'000), 65'528);
  for (const std::size_t ring : {8 << 10, 512 << 10, 4 << 20}) {
    const std::uint64_t rate = highest_rate(ring, true);
    EXPECT_LT(copy_size_for(ring, 1'000'000'000 / rate) * rate * 16 / 1000, ring);
  }
}

}  // namespace

}  // namespace callsift
