#include "profiler/analysis/intervals.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace callsift {
namespace {

constexpr int kTrials = 4000;

/// Skewed, with one run in ten disturbed by up to 3 times. Its median is 1 to within a percent.
double noise(std::mt19937& random) {
  std::uniform_real_distribution<double> uniform;
  const double usual = std::lognormal_distribution<double>(0, 0.05)(random);
  return uniform(random) < 0.1 ? usual * (1 + 2 * uniform(random)) : usual;
}

bool holds(const Estimate& estimate, double truth) {
  return estimate.interval && !estimate.surely_above(truth) && !estimate.surely_below(truth);
}

std::vector<double> one_to(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.rbegin(), values.rend(), 1);
  return values;
}

TEST(Intervals, RanksAreThoseOfTheSignTestsTables) {
  for (const auto& [count, rank] : {std::pair{6, 1}, {8, 1}, {9, 2}, {12, 3}, {20, 6}, {100, 40}}) {
    const Interval interval = median_of(one_to(count)).interval.value_or(Interval());
    EXPECT_EQ(interval.low, rank) << count;
    EXPECT_EQ(interval.high, count + 1 - rank) << count;
  }
}

TEST(Intervals, FewerThanSixRunsGiveAMedianButNoInterval) {
  for (std::size_t count = 1; count < kRunsForInterval; ++count) {
    const Estimate median = median_of(one_to(count));
    EXPECT_EQ(median.value, static_cast<double>(count + 1) / 2);
    EXPECT_FALSE(median.interval);
  }
}

class Coverage : public testing::TestWithParam<int> {
 protected:
  /// Ranks are whole, so the true rate lies between 95% and, for these sizes, 98%.
  static void expect_stated_rate(int covered, const char* what) {
    const double rate = static_cast<double>(covered) / kTrials;
    const double tolerance = 3 * std::sqrt(0.95 * 0.05 / kTrials);
    EXPECT_GE(rate, 0.95 - tolerance);
    EXPECT_LE(rate, 0.98 + tolerance);
    RecordProperty(what, std::to_string(rate));
  }
};

TEST_P(Coverage, OfTheMedianOfSkewedTimingsIsAsStated) {
  std::mt19937 random(GetParam());
  std::exponential_distribution<double> delay(1);
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> times(GetParam());
    std::ranges::generate(times, [&] { return 2 + delay(random); });
    covered += holds(median_of(times), 2 + std::log(2));
  }
  expect_stated_rate(covered, "median");
}

TEST_P(Coverage, OfARatioUnderDriftAndOutliersIsAsStated) {
  constexpr double kTruth = 1.3;
  std::mt19937 random(GetParam());
  int covered = 0;
  int found = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> bare;
    std::vector<double> slowed;
    for (int round = 0; round < GetParam(); ++round) {
      const double drift = 1 + 0.2 * round;
      bare.push_back(drift * noise(random));
      slowed.push_back(drift * kTruth * noise(random));
    }
    const Estimate ratio = paired_ratio(slowed, bare);
    covered += holds(ratio, kTruth);
    found += ratio.surely_above(1);
  }
  expect_stated_rate(covered, "ratio");
  EXPECT_GT(found, kTrials / 2) << "an interval can cover by being uselessly wide";
}

INSTANTIATE_TEST_SUITE_P(Runs, Coverage, testing::Values(6, 10, 30, 100));

TEST(Distribution, NamesTheRunsFarOutsideTheMiddleHalf) {
  const Distribution found = distribution_of({10, 11, 30, 12, 13, 2, 11, 12, 14});
  EXPECT_EQ(found.median.value, 12);
  EXPECT_EQ(found.min, 2);
  EXPECT_EQ(found.max, 30);
  EXPECT_EQ(found.spread, 2);
  EXPECT_EQ(found.outliers, (std::vector<std::size_t>{2, 5}));
  EXPECT_TRUE(distribution_of({1000, 1000, 1000, 1000, 1001}).outliers.empty());
}

}  // namespace
}  // namespace callsift
