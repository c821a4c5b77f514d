#include "profiler/views/report/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ostream>
#include <utility>

#include "model/text/printable.hpp"
#include "profiler/analysis/costs/neighbours.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {
namespace {

TextTable table_of(const Cells& cells, const FunctionCosts& costs) {
  TextTable table{joined(cost_columns("Self"), cost_columns("Total"),
                         std::vector<Column>{{"Function", ColumnKind::name},
                                             {"Source", ColumnKind::detail},
                                             {"Module", ColumnKind::detail}})};
  for (const auto& [function, self, total] : costs.functions) {
    table.rows.push_back(
        joined(cells.cost(self), cells.cost(total),
               Row{cells.name(function), cells.source(function), cells.module(function)}));
  }
  return table;
}

std::string cost_phrase(const Cells& cells, const Cost& cost) {
  const Row parts = cells.cost(cost);
  return fmt::format("{} ({}{}{})", parts[0], parts[1], parts[2].empty() ? "" : " ±", parts[2]);
}

void print_neighbours(const Cells& cells, const std::vector<Neighbour>& neighbours,
                      const std::string& role, std::ostream& out) {
  out << '\n';
  if (neighbours.empty()) return print_paragraph(role + "s: none was seen.", out);
  TextTable table{
      joined(cost_columns("Cost"), std::vector<Column>{{role, ColumnKind::name},
                                                       {"Called at", ColumnKind::detail},
                                                       {"Source", ColumnKind::detail}})};
  for (const auto& [function, cost, site] : neighbours) {
    table.rows.push_back(joined(
        cells.cost(cost),
        Row{cells.name(function), cells.place(site.file, site.line), cells.source(function)}));
  }
  print_rows(std::move(table), cells.options, out);
}

}  // namespace

FunctionCosts sorted_functions(const Profile& profile, const ReportOptions& options) {
  const Progress progress("Adding up");
  FunctionCosts costs = function_costs(profile, options.metric);
  if (options.sort_by_total) {
    std::ranges::stable_sort(costs.functions, std::greater(),
                             [](const FunctionCost& row) { return row.total.amount; });
  }
  return costs;
}

TextTable function_table(const Profile& profile, const FunctionCosts& costs, Metric metric) {
  TextTable table = table_of({profile, {metric}, costs.whole}, costs);
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].kind != ColumnKind::aside) continue;
    for (Row& row : table.rows) row[column].clear();
  }
  return table;
}

void print_functions(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const FunctionCosts costs = sorted_functions(profile, options);
  out << printable(names_of(profile, options.metric).title) << " by function:\n";
  print_rows(table_of({profile, options, costs.whole}, costs), options, out);
}

void print_function_heading(const Profile& profile, const ReportOptions& options,
                            const FunctionCost& row, const Cost& whole, std::ostream& out) {
  const Cells cells{profile, options, whole};
  const Function& function = profile.functions[row.function];
  out << emphasized(printable(cells.name(row.function)), terminal_of(out)) << '\n';
  std::string place = "an unknown place";
  if (function.file != kNone) {
    place = profile.files[function.file];
    if (function.line != 0) place += fmt::format(":{}", function.line);
  }
  if (function.module != kNone) place += ", in " + cells.module(row.function);
  print_paragraph("Defined at " + printable(place), out);
  print_paragraph(
      fmt::format("{}: {} self, {} total", printable(names_of(profile, options.metric).title),
                  cost_phrase(cells, row.self), cost_phrase(cells, row.total)),
      out);
}

void print_one_function(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const FunctionCosts costs = function_costs(profile, options.metric);
  const Cells cells{profile, options, costs.whole};
  std::string_view gap;
  for (const FunctionCost& row : find_functions(profile, costs, options.function)) {
    out << std::exchange(gap, "\n");
    print_function_heading(profile, options, row, costs.whole, out);
    const Neighbours neighbours = neighbours_of(profile, options.metric, row.function);
    print_neighbours(cells, neighbours.callers, "Caller", out);
    print_neighbours(cells, neighbours.callees, "Callee", out);
  }
}

}  // namespace callsift
