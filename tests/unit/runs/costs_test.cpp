#include <gmock/gmock.h>

#include <random>

#include "profiler/analysis/scaling/scaling.hpp"
#include "profiler/runs/statistics/profiling_cost.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using testing::HasSubstr;

/// Six rounds of the five modes, each taking its time in `truth_s` give or take 3%.
ProfilingCost simulate(const std::array<double, 5>& truth_s, std::mt19937& random) {
  std::vector<std::vector<RunUsage>> runs;
  for (const double time_s : truth_s) {
    std::lognormal_distribution<double> noise(0, 0.03);
    for (RunUsage& run : runs.emplace_back(kRunsForInterval)) run.wall_s = time_s * noise(random);
  }
  return profiling_cost(runs, {truth_s.size(), {{.samples = 100, .handler_s = 0.001}}});
}

TEST(ProfilingCost, TheVerdictBlamesTheDearestStep) {
  std::mt19937 random(1);
  const ProfilingCost cost = simulate({20, 20, 45, 30, 305}, random);
  EXPECT_NEAR(cost.stacks_ratio.value, 45.0 / 20, 0.15);
  EXPECT_NEAR(cost.switches_ratio.value, 305.0 / 45, 0.5);
  EXPECT_EQ(cost.modes.back().handler_s_per_sample, 1e-5);
  EXPECT_THAT(cost.verdict, HasSubstr("in mode both. Switches cost most"));
  EXPECT_THAT(simulate({20, 20, 45, 20, 45}, random).verdict, HasSubstr("Stacks cost most"));
  EXPECT_THAT(simulate({20, 40, 40, 40, 40}, random).verdict, HasSubstr("Sampling itself"));
  EXPECT_THAT(simulate({.001, .003, .003, .003, .003}, random).verdict, HasSubstr("fixed cost"));
}

TEST(ProfilingCost, WithoutACostTheVerdictIsWithinNoise) {
  std::mt19937 random(2);
  int within_noise = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    within_noise +=
        simulate({1, 1, 1, 1, 1}, random).verdict.find("within noise") != std::string::npos;
  }
  // Each of four modes is slower in all six rounds once in 64: at most 6.3%, with a deviation of
  // 0.8.
  EXPECT_GT(within_noise, 915);
}

/// Adds a second thread, and a main thread that only waits.
Profile three_threads() {
  Profile profile = blank_profile();
  profile.run.switches = true;
  profile.threads.push_back({.process = 0, .tid = 11});
  profile.threads.push_back({.process = 0, .tid = 12});
  return profile;
}

void spend(Profile& profile, ThreadId thread, const std::vector<std::string>& names, int from_ms,
           int to_ms, State state = State::running) {
  Sample& sample = add_sample(profile, names, (to_ms - from_ms) * kMillisecond, state);
  sample.thread = thread;
  sample.time_ns = to_ms * kMillisecond;
}

void move_to_libc(Profile& profile) {
  profile.modules = {{.path = "/lib/libc.so.6"}};
  for (Function& function : profile.functions) {
    if (function.name.starts_with("pthread_")) function.module = 0;
  }
}

TEST(Scaling, EachKindOfLossFallsOnItsFunctionAndAllAddUp) {
  Profile one = three_threads();
  spend(one, 1, {"parse"}, 0, 400);
  spend(one, 1, {"solve"}, 400, 1000);
  Profile two = three_threads();
  spend(two, 0, {"main", "pthread_join"}, 0, 1000, State::blocked);
  spend(two, 1, {"parse"}, 0, 400);
  spend(two, 1, {"solve"}, 400, 1000);
  spend(two, 2, {"solve"}, 400, 720);
  spend(two, 2, {"log", "pthread_mutex_lock"}, 720, 860, State::blocked);
  spend(two, 2, {"log", "my_spin_lock"}, 860, 1000);
  move_to_libc(two);

  const Scaling scaling = scaling_of({1, 2}, {{thread_budget(one, 1)}, {thread_budget(two, 2)}});
  const ScalePoint& point = scaling.points.back();
  EXPECT_EQ(point.efficiency.value, 0.5);
  EXPECT_NEAR(point.lost.total(), 0.5, 1e-9);
  EXPECT_NEAR(point.lost.serial, 0.2, 1e-9);
  EXPECT_NEAR(point.lost.cpu, 0.16, 1e-9);
  EXPECT_NEAR(point.lost.locks, 0.14, 1e-9);
  std::vector<std::string> ranking;
  ranking.reserve(scaling.functions.size());
  for (const FunctionLoss& loss : scaling.functions) ranking.push_back(loss.function.first);
  EXPECT_THAT(ranking, testing::ElementsAre("parse", "solve", "log"));
  EXPECT_EQ(scaling.cause->word, "serial");
}

TEST(Scaling, LivesThatOnlyTouchAreNotAtOnce) {
  Profile profile = three_threads();
  for (Thread& thread : profile.threads) thread.end_ns = 1000 * kMillisecond;
  EXPECT_EQ(thread_budget(profile, 2).threads_at_once, 3);
  profile.threads[1].end_ns = 501 * kMillisecond;
  profile.threads[2].start_ns = 500 * kMillisecond;
  EXPECT_EQ(thread_budget(profile, 2).threads_at_once, 2);
}

TEST(Scaling, WaitingForAThreadThatHasNoCpuIsWaitingForACpu) {
  Profile profile = three_threads();
  spend(profile, 1, {"parse"}, 0, 250);
  profile.threads[1].runnable_ns = 750 * kMillisecond;
  const TimeSplit split = thread_budget(profile, 2).whole;
  EXPECT_EQ(split.serial, 0.25);  // as on an idle machine
  EXPECT_EQ(split.cpu_wait, 1.5);
}

TEST(Scaling, AWaitCostsNothingWhileAllTheThreadsAskedForWork) {
  Profile profile = three_threads();
  spend(profile, 0, {"main", "pthread_barrier_wait"}, 0, 1000, State::blocked);
  spend(profile, 1, {"solve"}, 0, 1000);
  spend(profile, 2, {"solve"}, 0, 1000);
  move_to_libc(profile);
  EXPECT_EQ(thread_budget(profile, 2).whole.locks, 0);
  EXPECT_EQ(thread_budget(profile, 3).whole.locks, 1);
}

}  // namespace
}  // namespace callsift
