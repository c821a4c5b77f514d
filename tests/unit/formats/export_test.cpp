// Rounding, and the rules of the callgrind and folded writers that no outside reader checks.
#include <gmock/gmock.h>

#include <sstream>

#include "formats/callgrind/writer.hpp"
#include "formats/folded/writer.hpp"
#include "model/trees/stack_tree.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string callgrind_of(const Profile& profile) {
  std::ostringstream out;
  write_callgrind(profile, out);
  return out.str();
}

std::string folded_of(const Profile& profile) {
  std::ostringstream out;
  write_folded(profile, {}, out);
  return out.str();
}

TEST(Rounding, FractionsOfAMicrosecondAddUpAndWallIsTheSumOfItsParts) {
  Profile profile = blank_profile();
  for (int function = 0; function < 101; ++function) {
    for (const State state : {State::running, State::blocked, State::runnable}) {
      add_sample(profile, {std::to_string(function)}, 400, state);
    }
  }
  EXPECT_EQ(tree_costs(profile, cpu_time()).whole.amount, 40U);
  EXPECT_EQ(tree_costs(profile, wall_time()).whole.amount, 120U);
}

TEST(Metric, WakingAndHoldingBelongToNone) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, kMillisecond, State::waking);
  add_sample(profile, {"f"}, kMillisecond, State::holding);
  for (const Metric& metric : known_metrics()) {
    EXPECT_EQ(tree_costs(profile, metric).whole, Cost{}) << metric.word;
  }
}

TEST(Callgrind, ACallThatOnlyARemainderPassesStillCountsOne) {
  Profile profile = blank_profile();
  add_sample(profile, {"[unsampled]"}, kMillisecond).count = 0;
  EXPECT_THAT(callgrind_of(profile), AllOf(HasSubstr("calls=1 "), Not(HasSubstr("calls=0"))));
}

TEST(Callgrind, WaitEventsAppearOnlyWithSwitches) {
  Profile profile = blank_profile();
  EXPECT_THAT(callgrind_of(profile), HasSubstr("\nevents: CpuUs\n"));
  profile.run.switches = true;
  EXPECT_THAT(callgrind_of(profile), HasSubstr("\nevents: CpuUs BlockedUs RunnableUs Switches\n"));
}

TEST(Callgrind, ForgedCostsThatWrapToZeroInTheirCallerDoNotCrash) {
  Profile profile = blank_profile();
  profile.run.switches = true;
  for (const char* callee : {"f", "g"}) {
    add_sample(profile, {"main", callee}, 1ULL << 63, State::voluntary_switches).count = 0;
  }
  EXPECT_THAT(callgrind_of(profile), HasSubstr("\ntotals: "));
}

TEST(Callgrind, AnUnnamedProfileIsRefused) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, kMillisecond);
  profile.locations[0].frames.clear();
  EXPECT_THROW(callgrind_of(profile), std::invalid_argument);
}

TEST(Folded, StacksOfTheSameNamesAreOneLineWhetherInlinedOrNot) {
  Profile profile = blank_profile();
  add_sample(profile, {"main", "z"}, 4000);
  add_sample(profile, {"main", "f"}, 1000);
  add_sample(profile, {"main", "+f"}, 2000);
  EXPECT_EQ(folded_of(profile), "main;f 3\nmain;z 4\n");
}

TEST(Folded, ANameCannotSplitAFrameOrALine) {
  Profile profile = blank_profile();
  add_sample(profile, {"[u8; 4]", "a\nb"}, 1000);
  EXPECT_EQ(folded_of(profile), "[u8: 4];a\\x0ab 1\n");
}

TEST(Export, AStackOfAMillionFramesDoesNotOverflowOurs) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, 1000).stack = 999'999;
  for (StackId caller = 0; caller < 999'999; ++caller) profile.stacks.push_back({caller, 0});
  EXPECT_THAT(callgrind_of(profile), HasSubstr("\ntotals: 1\n"));
  EXPECT_EQ(folded_of(profile).size(), 2'000'002U);
}

}  // namespace
}  // namespace callsift
