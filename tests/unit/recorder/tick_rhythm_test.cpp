#include "profiler/recorder/sink/cpu/tick_rhythm.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <random>
#include <utility>

namespace callsift {
namespace {

constexpr std::uint64_t kTickUs = 4000;

using Place = std::optional<std::uint32_t>;  // none while the thread is off its CPU

TickRhythm::Verdict judge(std::uint64_t ticks, bool sleeps,
                          const std::function<Place(std::uint64_t)>& place_at_us) {
  TickRhythm rhythm(kTickUs * 1000);
  bool was_away = false;
  for (std::uint64_t tick = 0; tick < ticks; ++tick) {
    const Place place = place_at_us(tick * kTickUs);
    if (place)
      rhythm.add({tick * kTickUs * 1000 + tick % 7 * 9000, *place, sleeps && was_away ? 1U : 0U});
    was_away = !place;
  }
  return rhythm.judge();
}

TEST(TickRhythmTest, WorkByATimerIsWorthOnlyTheMomentsThatAreMet) {
  for (const std::uint64_t period_us : {3000, 5000, 7000, 8000, 10'000, 16'667, 33'333, 100'000}) {
    const auto verdict = judge(2000, true, [&](std::uint64_t us) {
      return us % period_us < 2000 ? Place(0) : std::nullopt;
    });
    EXPECT_EQ(verdict.hits_in_step, verdict.hits) << period_us;
    EXPECT_LT(static_cast<double>(verdict.hits) / verdict.widening, 4) << period_us;
  }
}

TEST(TickRhythmTest, ALoopThatSpinsUntilItsDeadlineIsFound) {
  const auto verdict =
      judge(500, false, [](std::uint64_t us) { return Place(us % 10'000 < 7500 ? 1 : 2); });
  EXPECT_EQ(verdict.hits_in_step, 500);
  EXPECT_NEAR(verdict.widening, 200, 4);
}

TickRhythm::Verdict judge_bursts(double least_point, double most_point) {
  constexpr double kBurstNs = 2e6;
  std::mt19937 random(1);
  TickRhythm rhythm(kTickUs * 1000);
  std::uint64_t tick = 0;
  double point = 0;
  for (int hit = 0; hit < 80; ++hit) {
    const auto sleeps = static_cast<std::uint32_t>(1 + random() % 4);
    const double before =
        std::exchange(point, std::uniform_real_distribution(least_point, most_point)(random));
    tick += 2 + random() % 8;
    rhythm.add({.time_ns = tick * kTickUs * 1000,
                .sleeps = sleeps,
                .work_ns = static_cast<std::uint64_t>((sleeps + point - before) * kBurstNs)});
  }
  return rhythm.judge();
}

TEST(TickRhythmTest, TicksAtOnePointOfEachBurstAreFoundWithoutACycle) {
  EXPECT_EQ(judge_bursts(0.7, 1).hits_in_step, 80);
  EXPECT_EQ(judge_bursts(0, 1).hits_in_step, 0);
}

TEST(TickRhythmTest, OnePlaceIsDoubtedOnlyInALoopThatWatchesTheClock) {
  for (const bool watches : {false, true}) {
    TickRhythm rhythm(kTickUs * 1000);
    for (std::uint64_t tick = 0; tick < 200; ++tick) {
      rhythm.add({.time_ns = tick * kTickUs * 1000, .reads_wall_clock = watches && tick == 77});
    }
    EXPECT_EQ(rhythm.judge().may_spin, watches);
  }
}

TEST(TickRhythmTest, ATimedLoopThatMovesIsDoubtedOnlyWhileTakingTurnsOnACpu) {
  for (const std::uint64_t stride : {1, 2}) {
    TickRhythm rhythm(kTickUs * 1000);
    for (std::uint32_t hit = 0; hit < 200; ++hit) {
      rhythm.add(
          {.time_ns = hit * stride * kTickUs * 1000, .place = hit / 100, .reading_phase = 9});
    }
    EXPECT_EQ(rhythm.judge().may_spin, stride == 2);
  }
}

TEST(TickRhythmTest, ATimedLoopIsDoubtedUnlessItReadsTheClockAllRoundTheTick) {
  std::mt19937 random(1);
  for (const auto& [moments, apart] : {std::pair{5U, 51U}, {80U, 1U}, {255U, 1U}}) {
    TickRhythm rhythm(kTickUs * 1000);
    for (std::uint32_t hit = 0; hit < 200; ++hit) {
      rhythm.add({.time_ns = hit * kTickUs * 1000,
                  .reading_phase = static_cast<std::uint8_t>(1 + random() % moments * apart)});
    }
    EXPECT_EQ(rhythm.judge().may_spin, moments != 255);
  }
}

TEST(TickRhythmTest, AFastTimerIsFoundByItsSleepsInEachTick) {
  std::mt19937 random(1);
  for (const bool is_regular : {false, true}) {
    TickRhythm rhythm(kTickUs * 1000);
    for (std::uint64_t tick = 0; tick < 200; ++tick) {
      const auto late = static_cast<std::uint32_t>(is_regular && tick % 3 != 0 ? 0 : random() % 8);
      rhythm.add({.time_ns = tick * kTickUs * 1000,
                  .sleeps = 32 - late,
                  .work_ns = 1 + random() % 4'000'000});
    }
    EXPECT_EQ(rhythm.judge().hits_in_step, is_regular ? 200 : 0);
  }
}

TEST(TickRhythmTest, TakingTurnsOnACpuIsNoRhythmOfThePrograms) {
  std::mt19937 random(1);
  const auto verdict = judge(2000, false, [&](std::uint64_t us) {
    return us / kTickUs % 2 == 0 ? Place(random() % 3) : std::nullopt;
  });
  EXPECT_EQ(verdict.hits_in_step, 0);
  EXPECT_EQ(verdict.widening, 1);
}

TEST(TickRhythmTest, BurstsAndPhasesOfRandomLengthRaiseNoAlarm) {
  std::mt19937 random(1);
  for (int run = 0; run < 1000; ++run) {
    const std::uint64_t stay = 1 + random() % 40;
    const bool sleeps = run % 2 == 0;
    Place place = 0;
    const auto verdict = judge(20 + random() % 2000, true, [&](std::uint64_t) {
      if (random() % stay == 0) place = sleeps && random() % 2 == 0 ? Place() : Place(random() % 3);
      return place;
    });
    ASSERT_EQ(verdict.hits_in_step, 0) << run;
  }
}

}  // namespace
}  // namespace callsift
