// Every flag takes both dialects of regular expression.
#include <gmock/gmock.h>

#include "profiler/analysis/query/pattern.hpp"

namespace callsift {
namespace {

TEST(Pattern, BothDialectsMatchAlikeWhicheverDecidesTies) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      // a match, and a miss
      {R"(^f\d+$)", "f12", "fd"},      {"^f[[:digit:]]", "f1", "fd"},
      {R"(^[\w.]+$)", "a_b.c", "a b"}, {"(?:ab|cd)e", "xcde", "abx"},
      {"^(?!bash)", "make", "bash"},   {"b)|^c", "a(b)", "ab"},
      {R"(\bb\d)", "a b1", "ab1"},     {"[(?]x", "?x", "x"},
      {R"(^o{,2}\d)", "oo1", "ood"},   {R"(^[[:alpha:]\d]+$)", "a1", "a_"},
      {R"(a\(?=)", "a(=", "a("}};
  for (const PatternTies ties : {PatternTies::posix, PatternTies::perl}) {
    for (const auto& [expression, match, miss] : cases) {
      EXPECT_TRUE(compile_pattern(expression, ties)(match)) << expression;
      EXPECT_FALSE(compile_pattern(expression, ties)(miss)) << expression;
    }
    EXPECT_THROW(compile_pattern(R"((\d)", ties), std::invalid_argument);
  }
}

TEST(Pattern, ASpellingThatTheyReadDifferentlyKeepsEachMeaning) {
  EXPECT_TRUE(compile_pattern(R"(\<b)")("a b"));
  EXPECT_TRUE(compile_pattern(R"(\<b\d)")("a b1"));
  EXPECT_FALSE(compile_pattern(R"(\>\d)")("<int>1"));
  EXPECT_TRUE(compile_pattern(R"(\<b(?!x)[\<]i\>)")("a b<i>"));
  EXPECT_THROW(compile_pattern("(?=(a)|^b)"), std::invalid_argument);
  EXPECT_TRUE(compile_pattern("^(?!a)b|^c")("c"));
  EXPECT_FALSE(compile_pattern(R"(\<b)", PatternTies::perl)("a b"));
  EXPECT_TRUE(compile_pattern(R"((a)\1)", PatternTies::perl)("aa"));
  EXPECT_THROW(compile_pattern(R"((a)\1\d)"), std::invalid_argument);
}

TEST(Pattern, AVeryLongNameDoesNotOverflowTheStack) {
  for (const char* expression : {R"(a.*\d)", "^(?!b)a.*1"}) {
    EXPECT_TRUE(compile_pattern(expression)(std::string(200'000, 'a') + '1')) << expression;
  }
}

}  // namespace
}  // namespace callsift
