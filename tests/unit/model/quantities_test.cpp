// One table of units reads and prints every quantity.
#include <gmock/gmock.h>

#include "model/text/quantities.hpp"

namespace callsift {
namespace {

TEST(Quantities, EachUnitHasItsSize) {
  const std::tuple<Dimension, const char*, double> cases[] = {
      {Dimension::time, "1.5", 1.5e9},     {Dimension::time, "7ns", 7},
      {Dimension::time, "50us", 5e4},      {Dimension::time, "50 µs", 5e4},
      {Dimension::time, "250MS", 25e7},    {Dimension::time, "2m", 120e9},
      {Dimension::time, "1h", 3600e9},     {Dimension::size, "64k", 65'536},
      {Dimension::size, "2 MB", 2e6},      {Dimension::size, "1GiB", 1 << 30},
      {Dimension::rate, " 1 khz\r", 1000}, {Dimension::rate, "10 000", 1e4},
      {Dimension::share, "5 %", 5},        {Dimension::count, "3k", 3000}};
  for (const auto& [dimension, text, value] : cases) {
    EXPECT_EQ(parse_quantity(dimension, text), value) << text;
  }
}

TEST(Quantities, AUnitOfAnotherDimensionIsNone) {
  for (const char* text : {"", "s", "1kk", "5%", "2MB", "nan", "inf", "1e999"}) {
    EXPECT_EQ(parse_quantity(Dimension::time, text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_quantity(Dimension::count, "1 2"), std::nullopt);
}

TEST(Quantities, TheUnitChangesBeforeRoundingWouldShowAThousand) {
  const std::pair<std::string, const char*> cases[] = {{time_text(999), "999 us"},
                                                       {time_text(999'949), "999.9 ms"},
                                                       {time_text(999'950), "1.00 s"},
                                                       {seconds_text(99.94e-6), "99.9 us"},
                                                       {seconds_text(0.0124), "12.40 ms"},
                                                       {seconds_text(0.99996), "1.000 s"},
                                                       {seconds_text(-123.44), "-123.4 s"},
                                                       {nanoseconds_text(999.94), "999.9 ns"},
                                                       {nanoseconds_text(999.96), "1.000 us"},
                                                       {nanoseconds_text(9'999'600), "10.00 ms"},
                                                       {size_text(512), "512 B"},
                                                       {size_text(1536), "1.5 KiB"},
                                                       {memory_text(700 << 10), "0.7 MiB"},
                                                       {events_text(999'999), "999,999"},
                                                       {events_text(999.96e6), "1.000 G"},
                                                       {part_of_seconds_text(0.004, 20), "0"},
                                                       {part_of_seconds_text(1.25, 2), "1250 ms"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(text, expected);
}

}  // namespace
}  // namespace callsift
