// The tables that reports are made of, on profiles small enough to work out by hand.
#include <gtest/gtest.h>

#include "profiler/analysis/costs/completeness.hpp"
#include "profiler/analysis/costs/function_costs.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"
#include "profiler/analysis/waits/wait_sites.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using Rows = std::vector<std::tuple<std::string, std::uint64_t, std::uint64_t>>;

Rows self_and_total(const Profile& profile) {
  Rows rows;
  for (const FunctionCost& row : function_costs(profile, cpu_time()).functions) {
    rows.emplace_back(profile.functions[row.function].name, row.self.amount, row.total.amount);
  }
  return rows;
}

TEST(FunctionCosts, RecursionCountsOnceInTotals) {
  Profile profile = blank_profile();
  add_sample(profile, {"main", "even", "odd", "even", "odd", "even"}, 5000);
  add_sample(profile, {"main", "odd"}, 2000);
  EXPECT_EQ(self_and_total(profile), (Rows{{"even", 5, 5}, {"odd", 2, 7}, {"main", 0, 7}}));
}

TEST(FunctionCosts, AnInlinedFunctionHasItsOwnSelfCost) {
  Profile profile = blank_profile();
  add_sample(profile, {"main", "+dot"}, 3000);
  add_sample(profile, {"main", "+dot", "sqrt"}, 1000);
  add_sample(profile, {"main", "sleep"}, 9000, State::blocked);
  EXPECT_EQ(self_and_total(profile), (Rows{{"dot", 3, 4}, {"sqrt", 1, 1}, {"main", 0, 4}}));
}

TEST(Completeness, OnlySamplesThatWereWalkedCount) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, 1).count = 7;
  add_sample(profile, {"f"}, 1).end = StackEnd::busy;
  add_sample(profile, {"[lost]"}, 1).end = StackEnd::not_walked;
  add_sample(profile, {"f"}, 1, State::blocked);
  const Completeness stacks = stack_completeness(profile, cpu_time());
  EXPECT_EQ(stacks.walked, 8U);
  EXPECT_EQ(stacks.complete, 7U);
  EXPECT_EQ(stacks.truncated, (std::map<StackEnd, std::uint64_t>{{StackEnd::busy, 1}}));
}

TEST(ThreadLives, BlockedIsTheRemainderAndNeverNegative) {
  Profile profile = blank_profile();
  profile.threads = {{0, 1, "overdrawn", 5000, 0, 9000, 2000},
                     {0, 2, "idle", 1000, 9000, 1000, 2000}};
  const std::vector<ThreadLife> lives = thread_lives(profile, blocked_time());
  EXPECT_EQ(std::tuple(lives[0].thread, lives[0].lifetime, lives[0].blocked), std::tuple(1, 8, 5));
  EXPECT_EQ(std::tuple(lives[1].thread, lives[1].lifetime, lives[1].blocked), std::tuple(0, 11, 0));
}

TEST(MostlyWaited, NeedsLittleCpuTimeAndMoreThanABlink) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, 10 * kMillisecond);
  EXPECT_TRUE(overview_of(profile).mostly_waited);
  profile.run.duration_ns = 100 * kMillisecond;
  EXPECT_FALSE(overview_of(profile).mostly_waited);
  profile.run.duration_ns = 1000 * kMillisecond;
  add_sample(profile, {"f"}, 600 * kMillisecond);
  EXPECT_FALSE(overview_of(profile).mostly_waited);
}

TEST(WaitSites, AWaitBelongsToTheProgramsInnermostFunction) {
  Profile profile = blank_profile();
  add_sample(profile, {"start", "work", "+mutex::lock", "futex_wait"}, 9000, State::blocked);
  add_sample(profile, {"start", "raw_futex"}, 5000, State::blocked);
  add_sample(profile, {"start", "futex_wait"}, 1000, State::blocked);
  profile.modules = {{"/lib/libc.so.6"}};
  profile.files = {"/usr/include/c++/12/mutex"};
  for (Function& function : profile.functions) {
    if (function.name == "start" || function.name == "futex_wait") function.module = 0;
    if (function.name == "mutex::lock") function.file = 0;
  }
  std::vector<std::string> sites;
  for (const WaitSite& site : wait_sites(profile)) {
    sites.push_back(profile.functions[site.function].name + " " +
                    (site.call == kNone ? "-" : profile.functions[site.call].name) + " " +
                    std::to_string(site.microseconds));
  }
  EXPECT_EQ(sites,
            (std::vector<std::string>{"work mutex::lock 9", "raw_futex - 5", "futex_wait - 1"}));
}

}  // namespace
}  // namespace callsift
