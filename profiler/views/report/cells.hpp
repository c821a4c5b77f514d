// The cells that the report's tables are made of, and the printing of such a table.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "model/profile.hpp"
#include "profiler/cli/report_options.hpp"
#include "profiler/views/output/text_table.hpp"

namespace callsift {

using Row = std::vector<std::string>;

/// Each gives an empty cell for what is unknown.
struct Cells {
  const Profile& profile;
  const ReportOptions& options;
  Cost whole;

  /// The amount, its share of the whole, and that share's sampling error.
  Row cost(const Cost& cost) const;
  std::string amount(std::uint64_t amount) const;
  std::string name(FunctionId function) const;
  std::string place(FileId file, std::uint32_t line) const;  // "solver.cpp:20"
  std::string source(FunctionId function) const;             // the place of its definition
  std::string module(FunctionId function) const;
};

/// The columns of `Cells::cost`.
std::vector<Column> cost_columns(std::string title);

template <typename Entry, typename... More>
std::vector<Entry> joined(std::vector<Entry> first, const More&... more) {
  (first.insert(first.end(), more.begin(), more.end()), ...);
  return first;
}

/// Prints as many rows as the options allow, and says how many more there are.
void print_rows(TextTable table, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
