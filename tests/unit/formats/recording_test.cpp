// What is written to a recording is what is read from it.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <map>
#include <random>

#include "formats/recording/chunks.hpp"
#include "formats/recording/fields.hpp"
#include "tests/unit/formats/memory_recording.hpp"
#include "tests/unit/formats/version1_profile.hpp"
#include "tests/unit/model/sketched_profile.hpp"

namespace callsift {
namespace {

TEST(Recording, EveryFieldSurvivesARoundTrip) {
  EXPECT_EQ(read_bytes(MemoryRecording(version1_profile()).bytes()), version1_profile());
}

TEST(Recording, TheMachineSurvivesARoundTrip) {
  Profile profile = version1_profile();
  profile.run.partial = true;
  profile.run.machine = {"node7", "A processor", "6.1.0", 96};
  profile.run.probe_cycles = 570;
  profile.run.failed_children = 3;
  EXPECT_EQ(read_bytes(MemoryRecording(profile).bytes()), profile);
}

TEST(Recording, LinksTurnsAndTrafficSurviveARoundTrip) {
  const Profile profile = version1_profile_with_links();
  EXPECT_EQ(read_bytes(MemoryRecording(profile).bytes()), profile);
  EXPECT_EQ(read_recording(GOLDEN_FOLDER "/version1_links.callsift", SampleDetail::each), profile);
}

TEST(Recording, AFileOfVersion1OpensWhole) {
  EXPECT_EQ(read_recording(GOLDEN_FOLDER "/version1.callsift", SampleDetail::each),
            version1_profile());
}

TEST(Recording, NamesAreArbitraryBytes) {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  Profile profile = version1_profile();
  profile.modules[0].path = profile.files[0] = profile.functions[0].name = every_byte;
  profile.threads[0].name = profile.run.command[0] = every_byte;
  EXPECT_EQ(read_bytes(MemoryRecording(profile).bytes()), profile);
}

TEST(Recording, TablesLargerThanAChunkSurviveEvenIfTheyCompressToNothing) {
  Profile profile = version1_profile();
  profile.samples.resize(200'000, profile.samples.front());
  EXPECT_EQ(read_bytes(MemoryRecording(profile).bytes()), profile);
}

TEST(Recording, AnEntryTooLargeToReadIsRefusedByTheWriter) {
  EXPECT_THROW(
      MemoryRecording().writer.add_note(note_from_sentence(std::string(kMaxChunkBytes, 'x'))),
      std::length_error);
}

TEST(Recording, FlushingNothingWritesNothing) {
  MemoryRecording recording(version1_profile());
  const std::string first = recording.bytes();
  EXPECT_EQ(recording.bytes(), first);
}

TEST(Recording, IndicesContinueAcrossFlushesAndUpdates) {
  Profile profile = version1_profile();
  MemoryRecording recording(profile);
  recording.writer.flush();
  profile.threads[1].name = "renamed";
  recording.writer.update(1, profile.threads[1]);
  profile.threads.push_back({.process = 1, .tid = 103});
  EXPECT_EQ(recording.writer.add(profile.threads.back()), 3U);
  profile.stacks.push_back({4, 3});
  EXPECT_EQ(recording.writer.add(profile.stacks.back()), 10U);
  profile.samples.push_back({.time_ns = 5, .weight = 1, .thread = 3, .stack = 10});
  recording.writer.add(profile.samples.back());
  profile.run.exit_status.reset();
  recording.writer.update(profile.run);
  EXPECT_EQ(read_bytes(recording.bytes()), profile);
}

TEST(Recording, LaterNamesReplaceEarlierOnesOnlyWhenWhole) {
  Profile renamed = version1_profile();
  renamed.functions[0].name = "principal";
  MemoryRecording recording(version1_profile());
  recording.writer.flush();
  recording.writer.add_names(renamed);
  const std::string bytes = recording.bytes();
  EXPECT_EQ(read_bytes(bytes), renamed);
  EXPECT_EQ(read_bytes(bytes.substr(0, bytes.size() - 1)).functions[0].name, "main");
}

TEST(Recording, TheLastScaleAppliesToObservationsOfOneThreadAndState) {
  Profile profile = blank_profile();
  profile.threads.push_back(profile.threads[0]);
  add_sample(profile, {"f"}, 1000);
  add_sample(profile, {"f"}, 1000).count = 0;
  add_sample(profile, {"f"}, 1000, State::blocked);
  add_sample(profile, {"f"}, 1000).thread = 1;
  MemoryRecording recording(profile);
  recording.writer.scale(0, State::running, 3);
  recording.writer.scale(0, State::running, 0.5);
  profile.samples[0].weight = 500;
  EXPECT_EQ(read_bytes(recording.bytes(), SampleDetail::each), profile);
  EXPECT_EQ(read_bytes(recording.bytes(), SampleDetail::merged), profile);
}

TEST(Recording, KernelTimeIsScaledAndWidenedApart) {
  Profile profile = blank_profile();
  add_sample(profile, {"f"}, 1000);
  add_sample(profile, {"g"}, 1000).grain = 100;
  add_sample(profile, {"h"}, 1000).in_kernel = true;
  MemoryRecording recording(profile);
  recording.writer.scale_running(0, {.factor = 2}, {.factor = 3, .widening = 10});
  profile.samples[0].weight = profile.samples[1].weight = 2000;
  profile.samples[1].grain = 200;
  profile.samples[2].weight = 3000;
  profile.samples[2].grain = 30'000;
  EXPECT_EQ(read_bytes(recording.bytes(), SampleDetail::each), profile);
  EXPECT_EQ(read_bytes(recording.bytes(), SampleDetail::merged), profile);
}

TEST(Recording, MergingKeepsTheVarianceOfUnequalSamples) {
  Profile profile = blank_profile();
  const Sample light = add_sample(profile, {"f"}, 1000);
  profile.samples.push_back(light);
  profile.samples.back().weight = 9000;
  const Profile merged = read_bytes(MemoryRecording(profile).bytes(), SampleDetail::merged);
  ASSERT_EQ(merged.samples.size(), 1);
  EXPECT_DOUBLE_EQ(variance_of(merged.samples[0]), 1000.0 * 1000 + 9000.0 * 9000);
}

TEST(Recording, MergingKeepsTheWeightAndCountOfEachKindOfSample) {
  std::mt19937 random(1);
  const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
  Profile profile = version1_profile();
  for (int sample = 0; sample < 20'000; ++sample) {
    profile.samples.push_back({random(), below(1000), below(3), below(10), below(2) - 1, below(3),
                               State(below(7)), StackEnd(below(2)), below(2) == 0});
  }
  const auto sums_by_kind = [](const Profile& whole) {
    std::map<std::tuple<ThreadId, StackId, WaitObjectId, State, StackEnd, bool, bool>,
             std::pair<std::uint64_t, std::uint64_t>>
        sums;
    for (const Sample& s : whole.samples) {
      auto& sum = sums[{s.thread, s.stack, s.object, s.state, s.end, s.in_kernel, s.count == 0}];
      sum = {sum.first + s.weight, sum.second + s.count};
    }
    return sums;
  };
  const Profile merged = read_bytes(MemoryRecording(profile).bytes(), SampleDetail::merged);
  EXPECT_EQ(sums_by_kind(merged), sums_by_kind(profile));
  EXPECT_EQ(merged.samples.size(), sums_by_kind(profile).size());
}

TEST(Recording, ChunksFieldsAndStatesOfALaterReleaseAreSkipped) {
  FieldWriter sample;
  sample.signed_number(0).number(1).number(0).number(0).number(0).number(1);
  sample.number(/*state*/ 99).number(0).number(0);
  const std::string later =
      encode_chunk(ChunkKind{999}, "\xff\xff") +
      encode_chunk(ChunkKind::samples, FieldWriter().text(sample.bytes()).bytes()) +
      encode_chunk(ChunkKind::notes,
                   FieldWriter().text(FieldWriter().text("new").number(7).bytes()).bytes());
  Profile expected = version1_profile();
  expected.notes.push_back(note_from_sentence("new"));
  EXPECT_EQ(read_bytes(MemoryRecording(version1_profile()).bytes() + later), expected);
}

TEST(Recording, AFlushThatRanOutOfSpaceIsCompletedByTheNext) {
  MemoryRecording recording(version1_profile());
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{300, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &small), 0);
  EXPECT_THROW(recording.writer.flush(), std::system_error);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &usual), 0);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(read_bytes(recording.bytes()), version1_profile());
}

}  // namespace
}  // namespace callsift
