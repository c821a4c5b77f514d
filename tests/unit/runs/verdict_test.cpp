#include <gmock/gmock.h>

#include "profiler/runs/machine/emulators.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/statistics/sample_verdict.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Profile sampled(std::uint32_t samples) {
  Profile profile = blank_profile();
  add_sample(profile, {"main"}, 4 * kMillisecond * samples).count = samples;
  return profile;
}

TEST(Emulators, AreKnownByTheirFiles) {
  for (const char* path :
       {"/usr/bin/qemu-x86_64", "qemu-aarch64-static", "memcheck-amd64-", "/usr/bin/valgrind.bin",
        "/usr/libexec/valgrind/vgpreload_core-amd64-linux.so", "/opt/sde/sde64", "/k/pinbin"}) {
    EXPECT_NE(emulator_in(path), "") << path;
  }
}

TEST(Emulators, LookAlikesAreNot) {
  for (const char* path : {"qemu-img", "qemu-system-x86_64", "qemu-ga", "pin", "spin", "sde",
                           "/src/valgrind/parser", "callgrind_annotate", "none-of-it", ""}) {
    EXPECT_EQ(emulator_in(path), "") << path;
  }
}

TEST(Verdict, SaysNothingOfASoundMeasurement) {
  EXPECT_THAT(
      wording_of(judge_conditions({.elapsed_s = 5, .others_share = 0.3, .idle_share = 0.5})),
      IsEmpty());
  EXPECT_THAT(wording_of(judge_samples(sampled(100))), IsEmpty());
}

TEST(Verdict, PutsAllDisturbancesInOneSentence) {
  EXPECT_THAT(wording_of(judge_conditions({.elapsed_s = 5,
                                           .others_share = 0.4,
                                           .idle_share = 0,
                                           .stolen_share = 0.2,
                                           .throttled_s = 1.5,
                                           .invariant_counter = false})),
              ElementsAre(AllOf(HasSubstr("busy (other processes took 40%"),
                                HasSubstr("20% of the CPU time was stolen"),
                                HasSubstr("throttled it for 1.50 s"), HasSubstr("not invariant"))));
}

TEST(Verdict, DoesNotJudgeTheLoadFromAFewTicks) {
  EXPECT_THAT(wording_of(judge_conditions({.elapsed_s = 0.03, .others_share = 1, .idle_share = 0})),
              IsEmpty());
}

TEST(Verdict, AnEmulatorIsAllThatIsSaid) {
  EXPECT_THAT(wording_of(judge_conditions({.emulator = "QEMU", .elapsed_s = 5, .others_share = 1})),
              ElementsAre(HasSubstr("emulator (QEMU)")));
}

TEST(Verdict, SaysHowLongToRunForEnoughSamples) {
  EXPECT_THAT(wording_of(judge_samples(sampled(25))),
              ElementsAre(AllOf(HasSubstr("(25)"), HasSubstr("20 points"), HasSubstr("1.6 s"))));
}

TEST(Verdict, GivesTheSharesOfLostSamplesAndTruncatedStacks) {
  Profile profile = sampled(600);
  Sample& truncated = add_sample(profile, {"[truncated]", "leaf"}, 800 * kMillisecond);
  truncated.count = 200;
  truncated.end = StackEnd::no_unwind_data;
  add_sample(profile, {"[lost]"}, 800 * kMillisecond);
  profile.locations.back().label = kLostLabel;
  EXPECT_THAT(wording_of(judge_samples(profile)),
              ElementsAre(HasSubstr("20% of the CPU time were lost"),
                          HasSubstr("25% of the stacks are truncated")));
}

TEST(Verdict, GivesTheShareThatNoTimerCovered) {
  Profile profile = sampled(100);
  add_sample(profile, {"[unsampled]"}, 600 * kMillisecond).count = 0;
  profile.locations.back().label = kUnsampledLabel;
  EXPECT_THAT(wording_of(judge_samples(profile)),
              ElementsAre(HasSubstr("60% of the CPU time was never")));
}

}  // namespace
}  // namespace callsift
