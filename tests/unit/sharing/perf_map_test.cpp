#include "profiler/recorder/process/jit/perf_map.hpp"

#include <gtest/gtest.h>

namespace callsift {
namespace {

// Each line is 12 bytes long.
constexpr std::string_view kLog = "1000 40 old\n2000 10 far\n1020 40 new\n";

std::string name_at(std::string_view text, CodeSighting sighting) {
  const PerfMap map(text);
  const PerfMapLine* line = map.find(sighting);
  return line != nullptr ? line->name : "";
}

TEST(PerfMap, ALineCoversItsSizeAndNoMore) {
  EXPECT_EQ(name_at(kLog, {0x1fff}), "");
  EXPECT_EQ(name_at(kLog, {0x2000}), "far");
  EXPECT_EQ(name_at(kLog, {0x200f}), "far");
  EXPECT_EQ(name_at(kLog, {0x2010}), "");
  EXPECT_EQ(name_at("1000 1000 long\n1100 10 short\n", {0x1800}), "long");
}

TEST(PerfMap, TheFilesSizeSaysWhichOfTwoLinesHeld) {
  EXPECT_EQ(name_at(kLog, {0x1030, 12, 24, true}), "old");
  EXPECT_EQ(name_at(kLog, {0x1030, 36, 36}), "new");
  EXPECT_EQ(name_at(kLog, {0x1030, 24, 36}), "");
  EXPECT_EQ(name_at(kLog, {0x1030, 0, 0}), "");
}

TEST(PerfMap, ReplacedCodeGetsNoNameThatMayBeItsSuccessors) {
  EXPECT_EQ(name_at(kLog, {0x2000, 0, 0, true}), "");
  EXPECT_EQ(name_at(kLog, {0x2000, 36, 36, true}), "");
}

TEST(PerfMap, BadLinesAreNumberedFromTheStartOfTheFile) {
  const PerfMap map("stale\n1000 10 good\n\n1000 10\n1000 10 cut", 6);
  EXPECT_EQ(map.bad_lines(), 2U);
  EXPECT_EQ(map.first_bad_line(), 4U);
}

}  // namespace
}  // namespace callsift
