// Our flags end where the profiled program's begin.
#include "profiler/cli/flags/arguments.hpp"

#include <gmock/gmock.h>

namespace callsift {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

Arguments parse(const Words& words, bool stop_at_operand = true) {
  const Syntax syntax{.command = "try",
                      .flags = {{"output,o", "STEM"}, {"stacks"}, {"no-stacks"}},
                      .stop_at_operand = stop_at_operand};
  return parse_arguments(syntax, words).value_or(Arguments{});
}

TEST(Arguments, AProgramKeepsEveryWordAfterItsName) {
  const Words program = {"ls", "-o", "--help", "--", "", "--nonsense"};
  for (Words words : {Words{"-o", "x"}, Words{"-ox", "--"}, Words{"--output=x", "--stacks"}}) {
    words.insert(words.end(), program.begin(), program.end());
    EXPECT_EQ(parse(words).operands, program);
    EXPECT_EQ(parse(words).value("output"), "x");
  }
  EXPECT_EQ(parse({"--stacks", "ls"}).operands, Words{"ls"});
}

TEST(Arguments, AValueMayBeSpelledLikeAFlagsName) {
  EXPECT_EQ(parse({"-o", "stacks", "ls"}).value("output"), "stacks");
}

TEST(Arguments, FlagsMayFollowAFile) {
  EXPECT_TRUE(parse({"file", "--stacks"}, false).has("stacks"));
}

TEST(Arguments, TheLastOfARepeatedFlagCounts) {
  EXPECT_EQ(parse({"-o", "a", "-o", "b"}).value("output"), "b");
  EXPECT_EQ(parse({"--stacks", "--no-stacks"}).toggle("stacks"), false);
  EXPECT_EQ(parse({"--no-stacks", "--stacks"}).toggle("stacks"), true);
  EXPECT_EQ(parse({}).toggle("stacks"), std::nullopt);
}

TEST(Arguments, AFlagThatIsUnknownAbbreviatedOrIncompleteIsNamed) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--fast", "ls"}, "unknown flag '--fast'"},
      {{"-x", "ls"}, "unknown flag '-x'"},
      {{"--stack", "ls"}, "did you mean --stacks?"},
      {{"--stacks=no", "ls"}, "--stacks"},
      {{"-o", "--", "ls"}, "--output"},
      {{"-o", "--stacks", "ls"}, "--output"},
      {{"--output"}, "--output"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { parse(bad.first); }, ThrowsMessage<std::runtime_error>(HasSubstr(bad.second)))
        << testing::PrintToString(bad.first);
  }
}

}  // namespace
}  // namespace callsift
