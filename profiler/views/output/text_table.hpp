// Prints rows in aligned columns, fitted to the terminal.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "profiler/views/output/terminal.hpp"

namespace callsift {

enum class ColumnKind {
  number,  // aligned right, and never cut
  aside,   // a number that is left out if there is still no room without the details
  label,   // our own words: aligned left, and never cut
  name,    // loses its end
  detail,  // loses its start, and gives way to names; left out if empty, or if there is no room
};

inline bool is_number(ColumnKind kind) {
  return kind == ColumnKind::number || kind == ColumnKind::aside;
}

struct Column {
  std::string title;
  ColumnKind kind = ColumnKind::number;
};

struct TextTable {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;  // any bytes: they are made printable
};

/// Where the terminal has no width, nothing is cut.
void print_table(TextTable table, const Terminal& terminal, std::ostream& out);

}  // namespace callsift
