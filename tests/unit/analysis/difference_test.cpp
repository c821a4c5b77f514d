#include "profiler/analysis/comparison/difference.hpp"

#include <gtest/gtest.h>

#include <random>

#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

constexpr int kPairs = 2000;
constexpr int kFunctions = 20;

struct Simulation {
  std::size_t runs = 1;     // on each side
  double later_mean = 400;  // of f0's samples, which were 400 before
  double wobble = 0;        // each function's own variation from run to run, as a share of its mean
  bool normalize = false;
};

Profile simulated_run(std::mt19937_64& random, double first_mean, double wobble) {
  Profile profile = blank_profile();
  for (int function = 0; function < kFunctions; ++function) {
    double mean = function == 0 ? first_mean : 10.0 * function * function / 4;
    mean *= std::exp(wobble * std::normal_distribution()(random));
    const auto count = std::poisson_distribution<std::uint32_t>(mean)(random);
    const std::string caller = function % 2 == 0 ? "even" : "odd";
    add_sample(profile, {"main", caller, "f" + std::to_string(function)}, 4 * kMillisecond * count)
        .count = count;
  }
  return profile;
}

struct Rates {
  double anything = 0;  // the share of pairs in which something was flagged
  double first = 0;     // and in which f0 was
};

Rates flag_rates(const Simulation& simulation) {
  std::mt19937_64 random(5);
  Rates rates;
  for (int pair = 0; pair < kPairs; ++pair) {
    std::vector<Profile> before, after;
    for (std::size_t run = 0; run < simulation.runs; ++run) {
      before.push_back(simulated_run(random, 400, simulation.wobble));
      after.push_back(simulated_run(random, simulation.later_mean, simulation.wobble));
    }
    const Difference difference = compare({before, after, cpu_time(), simulation.normalize});
    bool anything = difference.whole.significant;
    for (const FunctionChange& row : difference.functions) {
      anything = anything || row.significant();
      if (row.name == "f0" && row.significant()) rates.first += 1.0 / kPairs;
    }
    if (anything) rates.anything += 1.0 / kPairs;
  }
  ::testing::Test::RecordProperty("anything", std::to_string(rates.anything));
  ::testing::Test::RecordProperty("first", std::to_string(rates.first));
  return rates;
}

// 6.5% is the promised 5%, and three standard errors of 2,000 pairs.
TEST(Difference, IdenticalPairsAreRarelyFlagged) { EXPECT_LE(flag_rates({}).anything, 0.065); }

TEST(Difference, IdenticalSharesAreRarelyFlagged) {
  EXPECT_LE(flag_rates({.normalize = true}).anything, 0.065);
}

TEST(Difference, GrowthFrom400To600SamplesIsFound) {
  EXPECT_GE(flag_rates({.later_mean = 600}).first, 0.95);
}

TEST(Difference, GrowthOfAShareIsFound) {
  EXPECT_GE(flag_rates({.later_mean = 600, .normalize = true}).first, 0.95);
}

TEST(Difference, RunsThatVaryALittleDoNotFoolOnePair) {
  EXPECT_LE(flag_rates({.wobble = 0.05}).anything, 0.065);
}

TEST(Difference, RunsThatVaryDoNotFoolFivePairs) {
  EXPECT_LE(flag_rates({.runs = 5, .wobble = 0.1}).anything, 0.065);
}

TEST(Difference, FivePairsFindGrowth) {
  EXPECT_GE(flag_rates({.runs = 5, .later_mean = 600}).first, 0.95);
}

TEST(Difference, TheIntervalOfAFunctionHoldsItsTrueChange) {
  std::mt19937_64 random(5);
  for (const double later_mean : {0.001, 100.0, 300.0, 800.0}) {
    int misses = 0;
    for (int pair = 0; pair < kPairs; ++pair) {
      const std::vector before = {simulated_run(random, 400, 0)};
      const std::vector after = {simulated_run(random, later_mean, 0)};
      const Difference difference = compare({before, after, cpu_time()});
      const Interval found =
          std::ranges::find(difference.functions, "f0", &FunctionChange::name)->self.interval;
      const double truth = 4000 * (later_mean - 400);
      misses += truth < found.low || truth > found.high ? 1 : 0;
    }
    EXPECT_LE(misses, 0.065 * kPairs) << later_mean;
  }
}

}  // namespace
}  // namespace callsift
