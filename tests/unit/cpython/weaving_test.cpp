#include "cpython/weaving.hpp"

#include <gtest/gtest.h>

#include <string>

namespace callsift::cpython {
namespace {

// Native frames: E an evaluation, I the rest of the interpreter, G generated, O any other.
// Python's: a small letter is a function, a digit an evaluation in that native frame, ? one that is
// in none of them, | one without an address, and : a doubtful one.
std::string woven(std::string_view native, std::string_view python, bool native_is_cut = false,
                  bool python_is_cut = false) {
  std::vector<Native> natives;
  for (const char one : native) {
    natives.push_back(static_cast<Native>(std::string_view("OIEG").find(one)));
  }
  std::vector<Frame> frames;
  for (const char one : python) {
    if (one >= 'a' && one <= 'z') {
      frames.push_back({1, 0, Frame::Kind::function});
    } else if (one == '|' || one == ':') {
      frames.push_back(
          {0, kNowhere, one == '|' ? Frame::Kind::evaluation : Frame::Kind::doubtful_evaluation});
    } else {
      frames.push_back({1, one == '?' ? kNowhere : one - '0', Frame::Kind::evaluation});
    }
  }
  std::string text;
  for (const Strand& strand : weave({natives, frames, native_is_cut, python_is_cut})) {
    text += (strand.is_python ? python : native)[strand.index];
  }
  return text;
}

TEST(Weaving, FunctionsFollowTheirEvaluation) {
  EXPECT_EQ(woven("OEOEI", "1ab3c"), "OEabOEcI");
  EXPECT_EQ(woven("OEOEI", "|a|b"), "OEaOEbI");
}

TEST(Weaving, AnEvaluationThatHasNotLinkedItsFrameRunsNothing) {
  EXPECT_EQ(woven("OEOE", "1a"), "OEaOE");
  EXPECT_EQ(woven("OEOE", "|a"), "OEaOE");
}

TEST(Weaving, FunctionsThatAreNotRunningOnThisStackAreLeftOut) {
  EXPECT_EQ(woven("OEI", "1a?b"), "OEaI");
  EXPECT_EQ(woven("OEO", "1a2b"), "OEaO");
  EXPECT_EQ(woven("OO", "|a"), "OO");
}

TEST(Weaving, AGeneratorThatPassesAnExceptionOnHasNoEvaluation) {
  EXPECT_EQ(woven("EOE", "|a:b|c"), "EabOEc");
  EXPECT_EQ(woven("EOEOE", "|a:b|c"), "EaOEbOEc");
}

TEST(Weaving, AGreenletRunsInTheInnermostEvaluations) { EXPECT_EQ(woven("EEOEI", "|a"), "EEOEaI"); }

TEST(Weaving, ATruncatedStackKeepsAllItsFunctions) {
  EXPECT_EQ(woven("OO", "?a?b", true), "abOO");
  EXPECT_EQ(woven("OEO", "?a1b", true), "aOEbO");
  EXPECT_EQ(woven("OEO", "|a|b", true), "aOEbO");
}

TEST(Weaving, NativeFramesOutsideTheLastFunctionThatWasReadAreLeftOut) {
  EXPECT_EQ(woven("OEOEOEI", "ab5c", false, true), "abOEcI");
  EXPECT_EQ(woven("OEI", "ab", false, true), "abI");
}

TEST(Weaving, TrampolinesAreLeftOutAndOtherGeneratedCodeIsNot) {
  EXPECT_EQ(woven("IGEOG", "2a"), "IEaOG");
  EXPECT_EQ(woven("IGEIG", "2a"), "IEaI");
}

}  // namespace
}  // namespace callsift::cpython
