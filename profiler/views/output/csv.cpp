#include "profiler/views/output/csv.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <regex>
#include <sstream>

#include "model/text/printable.hpp"

namespace callsift {

CsvCell::CsvCell(std::string_view text) {
  // Where the comma is the decimal mark, spreadsheets begin a cell at each semicolon.
  static const std::regex formula_start(R"((^|;)([ "]{0,100}[-=+@]))");
  if (text.empty()) return;
  std::ostringstream quoted;
  quoted << std::quoted(std::regex_replace(printable(text), formula_start, "$1'$2"), '"', '"');
  spelling_ = quoted.str();
}

CsvCell::CsvCell(double number) : spelling_(fmt::format("{:.12g}", number)) {}

void print_csv_row(const std::vector<CsvCell>& cells, std::ostream& out) {
  for (const CsvCell& cell : cells) out << (&cell == cells.data() ? "" : ",") << cell.spelling();
  out << "\r\n";
}

}  // namespace callsift
