// Names from a profiled program stay text.
#include "model/text/printable.hpp"

#include <gtest/gtest.h>

namespace callsift {
namespace {

TEST(Printable, TextInAnyScriptIsUnchanged) {
  EXPECT_EQ(printable("größe<計算>(😀) \\"), "größe<計算>(😀) \\");
}

TEST(Printable, ControlCharactersAreSpelledOut) {
  EXPECT_EQ(printable("a\n\r\t\033[31m\177"), R"(a\x0a\x0d\x09\x1b[31m\x7f)");
  EXPECT_EQ(printable("\u009b\u2028"), R"(\xc2\x9b\xe2\x80\xa8)");
}

TEST(Printable, InvalidOverlongSurrogateAndUnfinishedSequencesAreSpelledOut) {
  EXPECT_EQ(printable("\xff|\xc1\x81|\xed\xa0\x80|\xf4\x90\x80\x80|\xe8\xa8"),
            R"(\xff|\xc1\x81|\xed\xa0\x80|\xf4\x90\x80\x80|\xe8\xa8)");
}

TEST(Printable, ANameIsNeverEmptyNorEdgedWithSpace) {
  EXPECT_EQ(printable_name(""), "???");
  EXPECT_EQ(printable_name(" a b "), R"(\x20a b\x20)");
}

TEST(Printable, ACommandShowsWhereItsWordsEnd) {
  EXPECT_EQ(printable_command({"sh", "-c", "it's on", ""}), R"(sh -c 'it'\''s on' '')");
}

}  // namespace
}  // namespace callsift
