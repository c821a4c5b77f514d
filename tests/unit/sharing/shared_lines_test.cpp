#include "profiler/analysis/sharing/shared_lines.hpp"

#include <gtest/gtest.h>

#include <random>

namespace callsift {
namespace {

constexpr std::uint64_t kLine = 0x1000;
constexpr std::uint32_t kRead = 0;
constexpr std::uint32_t kWrite = 1;
constexpr std::uint64_t kMillisecond = 1'000'000;

/// Threads 0 and 1 are of one process, and thread 2 of another. Samples are 1 ms apart.
struct Sketch : Profile {
  Sketch() {
    locations.resize(2);
    threads = {{.process = 0}, {.process = 0}, {.process = 1}};
    for (const bool writes : {false, true}) {
      accesses.sites.push_back({.decoding = Decoding::access,
                                .location = writes,
                                .operand = {.size = 4, .writes = writes}});
    }
  }
  void use(ThreadId thread, std::uint32_t site, std::uint64_t offset, int times = 1) {
    for (; times > 0; --times) {
      accesses.samples.push_back(
          {accesses.samples.size() * kMillisecond, kMillisecond, kLine + offset, thread, site});
    }
  }
};

TEST(SharedLines, OnlyThePeriodsOfSharingCount) {
  Sketch sketch;
  sketch.use(0, kWrite, 0, 200);
  for (int round = 0; round < 50; ++round) sketch.use(0, kWrite, 0), sketch.use(1, kRead, 4);
  const std::vector<SharedLine> lines = shared_lines(sketch);
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_TRUE(lines[0].is_false);
  EXPECT_EQ(lines[0].time_ns, 100 * kMillisecond);
}

TEST(SharedLines, ThreadsThatTakeLongTurnsShareNothing) {
  Sketch sketch;
  for (int turn = 0; turn < 20; ++turn) sketch.use(turn % 2, kWrite, 0, 73);
  EXPECT_TRUE(shared_lines(sketch).empty());
}

TEST(SharedLines, DataThatIsFilledAndThenOnlyReadIsNotShared) {
  Sketch sketch;
  sketch.use(0, kWrite, 0, 100);
  for (int round = 0; round < 100; ++round) sketch.use(round % 2, kRead, 0);
  EXPECT_TRUE(shared_lines(sketch).empty());
}

TEST(SharedLines, OneAddressInTwoProcessesIsTwoLines) {
  Sketch sketch;
  for (int round = 0; round < 100; ++round) sketch.use(round % 2 * 2, kWrite, 0);
  EXPECT_TRUE(shared_lines(sketch).empty());
}

TEST(SharedLines, AnAccessThatStraddlesCountsOnBothLines) {
  Sketch sketch;
  for (int round = 0; round < 50; ++round) sketch.use(0, kWrite, 62), sketch.use(1, kRead, 65);
  const std::vector<SharedLine> lines = shared_lines(sketch);
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(lines[0].address, kLine + 64);
  EXPECT_FALSE(lines[0].is_false);
}

TEST(SharedLines, BytesThatAllOnlyReadDoNotMakeTheSharingTrue) {
  Sketch sketch;
  for (int round = 0; round < 50; ++round) {
    sketch.use(0, kRead, 0), sketch.use(1, kRead, 0), sketch.use(0, kWrite, 8);
  }
  EXPECT_TRUE(shared_lines(sketch).at(0).is_false);
}

TEST(SharedLines, ATableThatAllUpdateSeldomLooksFalselyShared) {
  std::mt19937 random(1);
  int called_false = 0;
  for (int table = 0; table < 1000; ++table) {
    Sketch sketch;
    for (std::size_t round = 0; round < kFewestSamplesOnLine; ++round) {
      sketch.use(round % 2, kWrite, random() % 16 * 4);
    }
    for (const SharedLine& line : shared_lines(sketch)) called_false += line.is_false;
  }
  EXPECT_LT(called_false, 50);
}

}  // namespace
}  // namespace callsift
