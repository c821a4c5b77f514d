// Rows of CSV, as RFC 4180 has them, that a spreadsheet can open safely.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace callsift {

class CsvCell {
 public:
  /// Any bytes. Text that a spreadsheet would take for a formula gets an apostrophe in front.
  CsvCell(std::string_view text);
  CsvCell(const std::string& text) : CsvCell(std::string_view(text)) {}
  CsvCell(const char* text) : CsvCell(std::string_view(text)) {}
  CsvCell(double number);
  /// Empty for none.
  template <typename Number>
  CsvCell(std::optional<Number> number)
      : CsvCell(number ? CsvCell(static_cast<double>(*number)) : CsvCell("")) {}

  const std::string& spelling() const { return spelling_; }

 private:
  std::string spelling_;
};

void print_csv_row(const std::vector<CsvCell>& cells, std::ostream& out);

}  // namespace callsift
