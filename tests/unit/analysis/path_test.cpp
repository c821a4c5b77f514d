// The critical path, what could be won, and the findings, on runs that are sketched.
#include <gmock/gmock.h>

#include <map>

#include "profiler/analysis/findings.hpp"
#include "profiler/analysis/path/critical_path.hpp"
#include "profiler/analysis/path/story.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// Threads that live for the whole second. Times are in milliseconds.
struct Sketch {
  explicit Sketch(std::uint32_t threads) {
    profile.run.switches = profile.run.links = profile.history.is_kept = true;
    profile.threads.clear();
    for (std::uint32_t id = 0; id < threads; ++id) {
      profile.threads.push_back({0, 10 + id, "app", 0, profile.run.duration_ns});
    }
  }

  void works(ThreadId thread, const std::string& name, std::uint64_t from, std::uint64_t to) {
    for (std::uint64_t end = from + 2; end <= to; end += 2) {
      Sample& sample = add_sample(profile, {name}, 2 * kMillisecond);
      sample.thread = thread;
      sample.time_ns = end * kMillisecond;
    }
  }

  void waits(ThreadId thread, const std::string& name, std::uint64_t from, std::uint64_t to,
             Cause cause) {
    Sample& sample = add_sample(profile, {name}, (to - from) * kMillisecond, State::blocked);
    sample = {to * kMillisecond, sample.weight, thread, sample.stack, kNone, 1, State::blocked};
    sample.cause = cause;
    sample.grain = 1000;
  }

  void awaits(ThreadId thread, ThreadId waker, std::uint64_t from, std::uint64_t to,
              LinkKind kind = LinkKind::event) {
    waits(thread, "wait", from, to, Cause::thread);
    profile.history.links.push_back(
        {to * kMillisecond, from * kMillisecond, to * kMillisecond, 0, thread, waker, 1, kind});
  }

  std::map<std::string, std::uint64_t> path(TimeRange range = {}) const {
    const Profile laid = with_critical_path(profile, range);
    std::map<std::string, std::uint64_t> found;
    for (const Sample& sample : laid.samples) {
      const Location& location = laid.locations[laid.stacks[sample.stack].location];
      if (sample.state == State::critical) {
        found[laid.functions[location.frames.back().function].name] += sample.weight;
      }
    }
    for (auto& [name, ns] : found) ns = (ns + kMillisecond / 2) / kMillisecond;
    return found;
  }

  Profile profile = blank_profile();
};

Sketch meeting(LinkKind kind) {
  Sketch run(2);
  run.works(0, "own", 0, 300);
  run.awaits(0, 1, 300, 700, kind);
  run.works(0, "last", 700, 1000);
  run.works(1, "early", 0, 300);
  run.works(1, "held", 300, 700);
  run.works(1, "after", 700, 1000);
  return run;
}

TEST(Path, GoesOnInTheWaker) {
  EXPECT_THAT(meeting(LinkKind::event).path(),
              ElementsAre(Pair("early", 300), Pair("held", 400), Pair("last", 300)));
}

TEST(Path, ComesBackFromADetourWhereTheWaitBegan) {
  EXPECT_THAT(meeting(LinkKind::detour).path(),
              ElementsAre(Pair("held", 400), Pair("last", 300), Pair("own", 300)));
}

TEST(Path, ARangeHoldsItsPartOfTheWholeRunsPath) {
  EXPECT_THAT(meeting(LinkKind::event).path({201 * kMillisecond, 351 * kMillisecond}),
              ElementsAre(Pair("early", 99), Pair("held", 51)));
}

TEST(Path, AMomentsWaitDoesNotLeadIntoASleepersPast) {
  Sketch run(2);
  run.works(0, "busy", 0, 900);
  run.awaits(0, 1, 900, 902);
  run.works(0, "busy", 902, 1000);
  run.waits(1, "sleep", 0, 900, Cause::timer);
  run.works(1, "flush", 900, 902);
  EXPECT_THAT(run.path(), ElementsAre(Pair("busy", 998), Pair("flush", 2)));
}

TEST(Path, ButItDoesIfTheWaiterHadBeenPolling) {
  Sketch run(2);
  run.waits(0, "poll", 0, 900, Cause::timer);
  run.awaits(0, 1, 900, 902);
  run.works(0, "last", 902, 1000);
  run.works(1, "job", 0, 902);
  EXPECT_THAT(run.path(), ElementsAre(Pair("job", 902), Pair("last", 98)));
}

TEST(Path, TimeThatNoSampleExplainsIsNotGivenToOne) {
  Sketch run(1);
  run.works(0, "seen", 0, 10);
  EXPECT_THAT(run.path(), ElementsAre(Pair("[unplaced]", 990), Pair("seen", 10)));
}

TEST(Path, AWaitThatLooksPutTooEarlyDoesNotLeadBackToTheThreadThatItStarted) {
  Sketch run(2);
  run.profile.threads[1].start_ns = 400 * kMillisecond;
  run.works(0, "first", 0, 396);
  run.awaits(0, 1, 396, 480);
  run.works(1, "job", 400, 480);
  run.works(0, "last", 480, 1000);
  // A long wait is told of more than once.
  std::vector<Link>& links = run.profile.history.links;
  links.push_back(links.back());
  links.back().time_ns = links.back().from_ns = 450 * kMillisecond;
  EXPECT_THAT(run.path(),
              ElementsAre(Pair("first", 396), Pair("job", 80), Pair("last", 520), Pair("wait", 4)));
}

TEST(Path, NobodyIsStartedByAThreadThatIsStillWaiting) {
  Sketch run(3);
  run.profile.threads[2].start_ns = 398 * kMillisecond;  // as reckoned from its counts
  run.works(1, "first", 0, 400);
  run.awaits(0, 1, 0, 400);
  run.profile.history.links.back().delay_ns = 1000;
  run.works(0, "spawn", 400, 402);
  run.profile.history.links.push_back(
      {404 * kMillisecond, 402 * kMillisecond, 402 * kMillisecond, 0, 2, 0, 1, LinkKind::start});
  run.works(2, "second", 402, 1000);
  run.awaits(0, 2, 402, 1000);
  EXPECT_THAT(run.path(), ElementsAre(Pair("first", 400), Pair("second", 600)));
}

TEST(Path, EntersAChildThatWasPolledForThoughThePollerWasHeldUp) {
  for (const auto& [between_sleeps, in_call] : {std::pair(4, 0), std::pair(1, 1)}) {
    Sketch run(2);
    run.profile.processes.push_back({.pid = 11, .parent_pid = 10, .name = "child"});
    run.profile.threads[1] = {1, 11, "child", 0, 970 * kMillisecond};
    run.works(1, "job", 0, 970);
    run.waits(0, "sleep", 890 - between_sleeps, 940 - between_sleeps, Cause::timer);
    run.waits(0, "sleep", 940, 990, Cause::timer);
    run.works(0, "last", 990, 1000);
    const std::uint64_t reaped_ns = (990 + in_call) * kMillisecond;
    run.profile.history.links.push_back(
        {reaped_ns, 990 * kMillisecond, reaped_ns, 0, 0, 1, 1, LinkKind::end});
    EXPECT_EQ(run.path()["job"], 970) << between_sleeps;
  }
}

TEST(Path, CoarseSamplesGiveWayToFineOnesWhereBothDoNotFit) {
  Sketch run(1);
  run.works(0, "fine", 0, 1000);
  for (std::uint64_t time = 100; time < 1000; time += 200)
    add_sample(run.profile, {"coarse"}, 40 * kMillisecond).time_ns = time * kMillisecond;
  // Their variances are as 1 to 4, so of the 200 ms too many they lose 40 and 160.
  EXPECT_THAT(run.path(), ElementsAre(Pair("coarse", 40), Pair("fine", 960)));
}

TEST(Path, LinksThatGoRoundInACircleStillGiveTheRunsLength) {
  Sketch run(2);
  run.awaits(0, 1, 400, 500);
  run.awaits(1, 0, 400, 500);
  std::uint64_t sum = 0;
  for (const auto& [name, length] : run.path()) sum += length;
  EXPECT_EQ(sum, 1000U);
}

TEST(Gains, EndWhereTheWaitersOwnPathIsTheLongest) {
  Sketch run(2);
  run.works(0, "own", 0, 500);
  run.awaits(0, 1, 500, 800);
  run.works(0, "last", 800, 1000);
  run.works(1, "job", 0, 800);
  const PathStory story = story_of(with_critical_path(run.profile), true);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> gains;
  for (const LeadingFunction& one : story.functions) {
    const Gain gain = one.gain.value_or(Gain{});
    gains.emplace_back(gain.if_halved_ns / kMillisecond, gain.at_most_ns / kMillisecond);
  }
  EXPECT_THAT(gains, ElementsAre(Pair(300, 300), Pair(100, 200)));
}

Finding::Kind verdict_on(const std::vector<std::uint32_t>& samples) {
  Profile profile = blank_profile();
  profile.threads[0].running_ns = profile.run.duration_ns;
  for (std::size_t rank = 0; rank < samples.size(); ++rank) {
    add_sample(profile, {std::to_string(rank)}, samples[rank] * kMillisecond).count = samples[rank];
  }
  return findings_of(profile, true).all.back().kind;
}

TEST(Findings, NameOnlyWhatLeadsBeyondItsError) {
  EXPECT_EQ(verdict_on({600, 400}), Finding::Kind::function);
  EXPECT_EQ(verdict_on({460, 440, 100}), Finding::Kind::functions);
  EXPECT_EQ(verdict_on({260, 250, 250, 240}), Finding::Kind::flat);
  EXPECT_EQ(verdict_on({3, 2, 2}), Finding::Kind::too_few_samples);
}

}  // namespace
}  // namespace callsift
