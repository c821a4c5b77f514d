#include "profiler/runs/statistics/slow_runs.hpp"

#include <gtest/gtest.h>

#include "profiler/runs/statistics/run_figures.hpp"

namespace callsift {
namespace {

/// Ten runs of 100 ms on the CPU, of which `disturb` changes those listed.
std::vector<RunUsage> runs_with(const std::vector<int>& disturbed, void (*disturb)(RunUsage&)) {
  std::vector<RunUsage> runs(10, {.wall_s = 0.1,
                                  .user_s = 0.1,
                                  .voluntary_switches = 1,
                                  .involuntary_switches = 2,
                                  .minor_faults = 100,
                                  .migrations = {0}});
  for (const int run : disturbed) disturb(runs[run]);
  return runs;
}

std::string causes(const std::vector<RunUsage>& runs, bool warmed_up = true) {
  std::string words;
  for (const SlowCause& cause : explain_slow_runs(runs, warmed_up)) words += cause.word;
  return words;
}

void wait(RunUsage& run) { run.wall_s += 0.05; }

void work(RunUsage& run) {
  run.wall_s += 0.05;
  run.user_s += 0.05;
}

void preempt(RunUsage& run) {
  wait(run);
  run.runnable_s = 0.05;
}

TEST(SlowRuns, SteadyRunsNeedNoExplanation) {
  EXPECT_EQ(causes(runs_with({3, 4}, [](RunUsage& run) { run.wall_s += 0.002; }), false), "");
}

TEST(SlowRuns, PreemptionIsNamedOnceWhetherItHitSomeRunsOrAll) {
  EXPECT_EQ(causes(runs_with({2, 7}, preempt)), "preemption");
  EXPECT_EQ(causes(runs_with({0, 1, 2, 3, 4, 5, 6}, preempt)), "preemption");
  EXPECT_EQ(causes(runs_with({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, preempt)), "preemption");
}

TEST(SlowRuns, PreemptionOfAChildShowsInItsSwitches) {
  const auto preempt_child = [](RunUsage& run) {
    wait(run);
    run.involuntary_switches = 25;
  };
  EXPECT_EQ(causes(runs_with({2, 7}, preempt_child)), "preemption");
}

TEST(SlowRuns, FaultsMigrationBlockingAndPlainWorkAreToldApart) {
  const auto fault = [](RunUsage& run) {
    work(run);
    run.minor_faults = 20'000;
  };
  const auto read_from_disk = [](RunUsage& run) {
    wait(run);
    run.major_faults = 30;
  };
  const auto migrate = [](RunUsage& run) {
    work(run);
    run.migrations.value = 40;
  };
  const auto migrate_once = [](RunUsage& run) {
    work(run);
    run.migrations.value = 1;
  };
  EXPECT_EQ(causes(runs_with({2, 7}, fault)), "faults");
  EXPECT_EQ(causes(runs_with({2, 7}, read_from_disk)), "faults");
  EXPECT_EQ(causes(runs_with({2, 7}, migrate)), "migration");
  EXPECT_EQ(causes(runs_with({2, 7}, migrate_once)), "cpu_time");
  EXPECT_EQ(causes(runs_with({2, 7}, wait)), "blocking");
}

TEST(SlowRuns, OnlyAFirstRunWithoutWarmUpIsCold) {
  EXPECT_EQ(causes(runs_with({0}, work), false), "cold_start");
  EXPECT_EQ(causes(runs_with({0}, work), true), "cpu_time");
  EXPECT_EQ(causes(runs_with({1}, work), false), "cpu_time");
  EXPECT_EQ(causes(runs_with({0}, preempt), false), "preemption");
}

TEST(RunFigures, ACounterThatOneRunLacksIsUnavailableAndNeverZero) {
  std::vector<RunUsage> runs(3, {.counters = {{1000}}});
  runs[1].counters[0] = {std::nullopt, "no room"};
  const RunFigure cycles = run_figures(runs, {"cycles"}).back();
  EXPECT_FALSE(cycles.distribution);
  EXPECT_EQ(cycles.remark, "no room");
}

}  // namespace
}  // namespace callsift
