// How often the verdict on one cost is wrong, in seeded simulations.
#include "profiler/analysis/comparison/change.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace callsift {
namespace {

constexpr int kTries = 2000;
constexpr double kMostWrong = 0.065;  // the promised 5%, and three standard errors of the tries

struct Runs {
  std::vector<Measurement> before;
  std::vector<Measurement> after;
};

struct SimulatedMachine {
  double variation = 0.05;
  double drift = 0;  // what the two runs of a round share
  std::mt19937_64 random{3};

  double noise(double size) { return std::exp(size * std::normal_distribution()(random)); }

  void add_round(Runs& runs, double factor) {
    const double cost = 1e6 * noise(drift);
    runs.before.push_back({cost * noise(variation)});
    runs.after.push_back({cost * noise(variation) * factor});
  }

  Runs rounds(std::size_t count, double factor) {
    Runs runs;
    while (runs.before.size() < count) add_round(runs, factor);
    return runs;
  }
};

template <typename Happens>
double rate_of(const Happens& happens) {
  int count = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) count += happens() ? 1 : 0;
  return static_cast<double>(count) / kTries;
}

Change judged(const Runs& runs, const Design& design = {}) {
  return judge_whole(runs.before, runs.after, design, kUsualThreshold);
}

TEST(Change, TheIntervalHoldsTheTruthWithAnyNumberOfRuns) {
  for (const std::size_t count : {1, 2, 3, 5, 20}) {
    SimulatedMachine machine;
    EXPECT_LE(rate_of([&] {
                const Change change = judged(machine.rounds(count, 1.2));
                const double truth = 0.2 * change.before;
                return truth < change.interval.low || truth > change.interval.high;
              }),
              kMostWrong)
        << count;
  }
}

TEST(Change, AnUnchangedProgramIsRarelySlowerOnANoisyMachine) {
  for (const std::size_t count : {1, 2, 3, 5, 20}) {
    SimulatedMachine machine{.variation = kMachineVariation};
    EXPECT_LE(rate_of([&] { return judged(machine.rounds(count, 1)).verdict == Verdict::slower; }),
              kMostWrong)
        << count;
  }
}

TEST(Change, MoreRunsFindTwiceTheWorkNoLessOften) {
  SimulatedMachine machine{.variation = 0.2};
  double best = 0;
  for (const std::size_t count : {1, 2, 3, 5}) {
    const double found =
        rate_of([&] { return judged(machine.rounds(count, 2)).verdict == Verdict::slower; });
    EXPECT_GE(found, best - 3 * std::sqrt(2 * best * (1 - best) / kTries)) << count;
    best = std::max(best, found);
  }
  EXPECT_GE(best, 0.99);
}

double false_alarms_from_looking(const Design& design) {
  SimulatedMachine machine{.variation = 0.15};
  return rate_of([&] {
    Runs runs = machine.rounds(kRoundsBeforeLooking, 1);
    for (; runs.before.size() < 150; machine.add_round(runs, 1)) {
      if (contrast(runs.before, runs.after, design).growth.low > 0) return true;
    }
    return false;
  });
}

TEST(Change, LookingAfterEveryRoundRaisesNoFalseAlarms) {
  EXPECT_LE(false_alarms_from_looking({.paired = true, .sequential = true}), kFalseAlarmRate);
  EXPECT_GE(false_alarms_from_looking({.paired = true}), 3 * kFalseAlarmRate);
}

TEST(Change, PairedRunsSeeThroughDrift) {
  SimulatedMachine machine{.variation = 0.02, .drift = 0.2};
  const auto found = [&](const Design& design) {
    return rate_of(
        [&] { return judged(machine.rounds(8, 1.1), design).verdict == Verdict::slower; });
  };
  EXPECT_GE(found({.paired = true}), 0.95);
  EXPECT_LE(found({}), 0.2);
}

// Means of 100 and 110, and a pooled variance of (0.005 + 4 * 8 / 22100) / 6 times the cost's
// square. So t is ln 1.1 / sqrt(0.00107466 * 2 / 3) = 3.5608, for which the tables give 1.19% at 6
// degrees.
TEST(Change, ThePValueIsThatOfTheModeratedT) {
  const std::vector<Measurement> before = {{98e6}, {100e6}, {102e6}};
  const std::vector<Measurement> after = {{108e6}, {110e6}, {112e6}};
  EXPECT_NEAR(contrast(before, after, {}).p_value, 0.0119, 0.0001);
}

}  // namespace
}  // namespace callsift
