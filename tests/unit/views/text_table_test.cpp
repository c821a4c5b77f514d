// Tables line up and fit, in any script.
#include "profiler/views/output/text_table.hpp"

#include <gtest/gtest.h>

#include <sstream>

namespace callsift {
namespace {

std::string printed(std::optional<std::size_t> columns) {
  std::ostringstream out;
  print_table({{{"N"}, {"Name", ColumnKind::name}, {"File", ColumnKind::detail}},
               {{"1", "計算計算計算計算計算計算計算計算", "a_rather_long_name.cpp:12"},
                {"200", "e\u0301\033", "b.c:1"}}},
              {columns}, out);
  return out.str();
}

TEST(DisplayWidth, WideCharactersTakeTwoColumnsAndAccentsNone) {
  EXPECT_EQ(display_width("計算"), 4U);
  EXPECT_EQ(display_width("\u0915\u093e|\u1112\u1161\u11ab"), 5U);
  EXPECT_EQ(display_width("ée\u0301"), 2U);
}

TEST(Shorten, SplitsNeitherAWideCharacterNorALetterFromItsAccent) {
  EXPECT_EQ(shorten("計算計算", 4, Keep::start), "計…");
  EXPECT_EQ(shorten("計算計算", 4, Keep::end), "…算");
  EXPECT_EQ(shorten("ae\u0301cd", 3, Keep::start), "ae\u0301…");
  EXPECT_EQ(shorten("ae\u0301cd", 3, Keep::end), "…cd");
}

TEST(TextTable, WithoutATerminalNothingIsCut) {
  EXPECT_EQ(printed(std::nullopt),
            "  N  Name                              File\n"
            "  1  計算計算計算計算計算計算計算計算  a_rather_long_name.cpp:12\n"
            "200  e\u0301\\x1b                             b.c:1\n");
}

TEST(TextTable, NamesKeepTheirStartAndDetailsTheirEnd) {
  EXPECT_EQ(printed(44),
            "  N  Name                       File\n"
            "  1  計算計算計算計算計算計算…  …name.cpp:12\n"
            "200  e\u0301\\x1b                      b.c:1\n");
}

TEST(TextTable, NoLineIsWiderThanTheTerminal) {
  for (std::size_t columns = 6; columns < 70; ++columns) {
    std::istringstream lines(printed(columns));
    for (std::string line; std::getline(lines, line);) {
      EXPECT_LE(display_width(line), columns) << line;
    }
  }
}

}  // namespace
}  // namespace callsift
