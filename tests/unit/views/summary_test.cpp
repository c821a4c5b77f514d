// What `record` says at the end of each kind of run.
#include "profiler/views/report/report.hpp"

#include <gmock/gmock.h>

#include <sstream>

#include "tests/unit/formats/version1_profile.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string summary_of(const Profile& profile, bool verbose = false) {
  std::ostringstream out;
  print_summary(profile, {.verbose = verbose, .file = "run.callsift"}, {"callsift report"}, out);
  return out.str();
}

TEST(Summary, ListsTheTenHottestFunctions) {
  Profile profile = blank_profile();
  for (int rank = 1; rank <= 11; ++rank) {
    add_sample(profile, {"rank" + std::to_string(rank)}, (100 - rank) * kMillisecond);
  }
  EXPECT_THAT(summary_of(profile),
              AllOf(HasSubstr("1.03 s of CPU time in 1.00 s: 11 samples at 250 Hz."),
                    HasSubstr("rank10"), Not(HasSubstr("rank11")), Not(HasSubstr("--switches"))));
}

TEST(Summary, OneTruncatedStackInManyIsNotRoundedAway) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, kMillisecond).count = 99'999;
  add_sample(profile, {"f"}, kMillisecond).end = StackEnd::too_deep;
  EXPECT_THAT(summary_of(profile),
              HasSubstr("Complete stacks: 99.9% (99,999 of 100,000). Truncated: too deep (1)."));
}

TEST(Summary, AProgramThatOnlySleptIsPointedToSwitches) {
  EXPECT_THAT(summary_of(blank_profile()),
              AllOf(HasSubstr("No samples"), HasSubstr("--switches"), Not(HasSubstr("%"))));
}

TEST(Summary, WithStacksOffItClaimsNoCompleteness) {
  Profile profile = blank_profile();
  profile.run.stacks = false;
  add_sample(profile, {"f"}, kMillisecond).end = StackEnd::not_walked;
  EXPECT_THAT(summary_of(profile), AllOf(HasSubstr("--stacks"), Not(HasSubstr("Complete"))));
}

TEST(Summary, WithSwitchesItShowsStatesCountsWaitsAndNotes) {
  EXPECT_THAT(summary_of(version1_profile(), true),
              AllOf(HasSubstr("1.50 s running, 1.45 s blocked and 50.1 ms runnable"),
                    HasSubstr("1,241 voluntary, 8 involuntary"),
                    HasSubstr("696.0 ms  100.0%  refine(Grid&, int)  pthread_mutex_lock"),
                    HasSubstr("Note: libm.so.6 has no symbols.")));
}

}  // namespace
}  // namespace callsift
