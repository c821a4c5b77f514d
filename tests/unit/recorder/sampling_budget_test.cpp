#include "profiler/agent/signal/sampling_budget.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace callsift::agent {
namespace {

constexpr std::uint64_t kMs = 1'000'000;
constexpr std::uint64_t kTickNs = 4 * kMs;
constexpr std::uint64_t kCheapNs = 40'000;

struct Outcome {
  std::uint64_t skipped = 0;
  std::uint64_t spent_ns = 0;
};

// A tick for each cost, which is what its sample takes unless it is skipped.
Outcome run_ticks(const std::vector<std::uint64_t>& costs_ns) {
  SamplingBudget budget;
  Outcome outcome;
  for (const std::uint64_t cost : costs_ns) {
    budget.earn(kTickNs);
    if (budget.is_spent()) {
      ++outcome.skipped;
    } else {
      budget.spend(cost);
      outcome.spent_ns += cost;
    }
  }
  return outcome;
}

TEST(SamplingBudget, OneDearSampleSkipsNothingWheneverItComes) {
  for (const std::size_t position : {0U, 1U, 50U}) {
    std::vector<std::uint64_t> costs(100, kCheapNs);
    costs[position] = 40 * kMs;
    EXPECT_EQ(run_ticks(costs).skipped, 0U) << position;
  }
}

TEST(SamplingBudget, DearSamplesTakeATwentiethWhateverLiesBetweenThem) {
  constexpr std::uint64_t kTicks = 100'000;
  constexpr std::uint64_t kDearNs = 40 * kMs;
  for (const std::size_t stride : {1U, 2U, 7U}) {
    std::vector<std::uint64_t> costs(kTicks, kCheapNs);
    for (std::size_t tick = 0; tick < kTicks; tick += stride) costs[tick] = kDearNs;
    // Beyond it come the free sample, the burst, and the last one's debt.
    const std::uint64_t spent = run_ticks(costs).spent_ns;
    EXPECT_GE(spent, kTicks * kTickNs / 20) << stride;
    EXPECT_LE(spent, (kTicks * kTickNs / 20) + (2 * kDearNs) + (10 * kMs)) << stride;
  }
}

}  // namespace
}  // namespace callsift::agent
