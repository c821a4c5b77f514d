#include "profiler/recorder/settings.hpp"

#include <gmock/gmock.h>

namespace callsift {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(SettingsTest, RatesReadAsPeopleTypeThem) {
  for (const char* text : {"1000", "1k", "1K", "1kHz", "1000Hz", "1 khz", " 1000\r", "1e3"}) {
    EXPECT_EQ(parse_frequency("-F", text), 1000U) << text;
  }
  EXPECT_EQ(parse_frequency("-F", "2.5k"), 2500U);
}

TEST(SettingsTest, BadRatesAreRefusedWithTheRange) {
  for (const char* text : {"", "0", "-5", "10001", "11k", "fast", "1kk", "nan", "inf", "1e999"}) {
    EXPECT_THAT([&] { parse_frequency("-F", text); },
                ThrowsMessage<std::runtime_error>(HasSubstr("1 to 10000")))
        << text;
  }
}

TEST(SettingsTest, TogglesReadAsPeopleTypeThem) {
  for (const char* text : {"0", "off", "No", "FALSE"}) EXPECT_FALSE(parse_toggle("X", text));
  for (const char* text : {"1", "ON", "yes", "True"}) EXPECT_TRUE(parse_toggle("X", text));
  EXPECT_THROW(parse_toggle("X", "maybe"), std::runtime_error);
}

TEST(SettingsTest, TimesAndSizesHaveUnits) {
  EXPECT_EQ(parse_duration("X", "1.5"), 1500ms);
  EXPECT_EQ(parse_duration("X", "250ms"), 250ms);
  EXPECT_EQ(parse_duration("X", "2m"), 120s);
  EXPECT_THROW(parse_duration("X", "-1"), std::runtime_error);
  EXPECT_EQ(parse_size("X", "64k"), 65'536U);
  EXPECT_EQ(parse_size("X", "2 MB"), 2'000'000U);
  EXPECT_THROW(parse_size("X", "12"), std::runtime_error);
}

}  // namespace
}  // namespace callsift
