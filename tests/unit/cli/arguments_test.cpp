// Our flags end where the profiled program's begin.
#include "profiler/cli/flags/arguments.hpp"
#include "profiler/cli/flags/record_flags.hpp"

#include <gmock/gmock.h>

namespace callsift {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using namespace std::chrono_literals;

struct Parsed : RecordSettings {
  Words operands;
};

Parsed parse(const Words& words, bool stop_at_operand = true) {
  RecordChoice choice;
  const Syntax syntax{
      .command = "try", .flags = record_flags(choice), .stop_at_operand = stop_at_operand};
  const Arguments arguments = parse_arguments(syntax, words).value_or(Arguments{});
  choice.settle();
  return {choice.settings, arguments.operands};
}

TEST(Arguments, AProgramKeepsEveryWordAfterItsName) {
  const Words program = {"ls", "-o", "--help", "--", "", "--nonsense"};
  for (Words words : {Words{"-o", "x"}, Words{"-ox", "--"}, Words{"--output=x", "--stacks"}}) {
    words.insert(words.end(), program.begin(), program.end());
    EXPECT_EQ(parse(words).operands, program);
    EXPECT_EQ(parse(words).output, "x");
  }
  EXPECT_EQ(parse({"--stacks", "ls"}).operands, Words{"ls"});
}

TEST(Arguments, AValueMayBeSpelledLikeAFlagsName) {
  EXPECT_EQ(parse({"-o", "stacks", "ls"}).output, "stacks");
}

TEST(Arguments, FlagsMayFollowAFile) { EXPECT_TRUE(parse({"file", "--switches"}, false).switches); }

TEST(Arguments, TheLastOfARepeatedFlagCounts) {
  EXPECT_EQ(parse({"-o", "a", "-o", "b"}).output, "b");
  EXPECT_EQ(parse({"--stacks", "--no-stacks"}).stacks, false);
  EXPECT_EQ(parse({"--no-stacks", "--stacks"}).stacks, true);
  EXPECT_EQ(parse({"-F", "fast", "-F", "9"}).frequency_hz, 9U);
}

TEST(Arguments, RatesReadAsPeopleTypeThem) {
  for (const char* text : {"1000", "1k", "1K", "1kHz", "1000Hz", "1 khz", " 1000\r", "1e3"}) {
    EXPECT_EQ(parse({"-F", text}).frequency_hz, 1000U) << text;
  }
  EXPECT_EQ(parse({"-F", "2.5k"}).frequency_hz, 2500U);
}

TEST(Arguments, BadRatesAreRefusedWithTheRange) {
  for (const char* text : {"", "0", "-5", "10001", "11k", "fast", "1kk", "nan", "inf", "1e999"}) {
    EXPECT_THAT(
        [&] {
          parse({"-F", text});
        },
        ThrowsMessage<std::runtime_error>(HasSubstr("1 to 10000")))
        << text;
  }
}

TEST(Arguments, TimesAndSizesHaveUnits) {
  EXPECT_EQ(parse({"--delay", "1.5"}).delay, 1500ms);
  EXPECT_EQ(parse({"--delay", "50us"}).delay, 50us);
  EXPECT_EQ(parse({"--duration", "2m"}).duration, 120s);
  EXPECT_THROW(parse({"--delay=-1"}), std::runtime_error);
  EXPECT_EQ(parse({"--max-size", "64k"}).max_size, 65'536U);
  EXPECT_THROW(parse({"--max-size", "12"}), std::runtime_error);
}

TEST(Variables, TogglesReadAsPeopleTypeThem) {
  const auto exports_with = [](const char* variable, const char* text) {
    RecordChoice choice;
    setenv(variable, text, 1);
    const bool is_refused = !apply_variables({}, choice).complaints.empty();
    unsetenv(variable);
    return is_refused ? std::nullopt : std::optional(choice.settings.exports);
  };
  for (const char* text : {"0", "off", "No", "FALSE"})
    EXPECT_EQ(exports_with("CALLSIFT_EXPORT", text), false);
  for (const char* text : {"1", "ON", "yes", "True"})
    EXPECT_EQ(exports_with("CALLSIFT_NO_EXPORT", text), false);
  EXPECT_EQ(exports_with("CALLSIFT_EXPORT", "1"), true);
  EXPECT_EQ(exports_with("CALLSIFT_EXPORT", "maybe"), std::nullopt);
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
