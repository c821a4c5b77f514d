// Prints rows in aligned columns, fitted to the terminal.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "model/joined.hpp"
#include "profiler/views/output/terminal.hpp"
#include "profiler/views/output/view_options.hpp"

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

using Row = std::vector<std::string>;
using Columns = std::vector<Column>;

struct TextTable {
  Columns columns;
  std::vector<Row> rows;  // any bytes: they are made printable
};

/// Where the terminal has no width, nothing is cut.
void print_table(TextTable table, const Terminal& terminal, std::ostream& out);

/// Prints as many rows as the options allow, and says how many more there are.
void print_rows(TextTable table, const ViewOptions& options, std::ostream& out);

/// "... and 5 more; --limit 0 shows all."
std::string more_rows_text(std::size_t more);

}  // namespace callsift
