// The views of functions: all with their self and total cost, or one with its callers and callees.
#include <fmt/format.h>

#include <utility>

#include "profiler/views/report/answer/findings.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

std::string cost_phrase(const Cells& cells, const Cost& cost) {
  const Row parts = cells.cost(cost);
  return fmt::format("{} ({}{}{})", parts[0], parts[1], parts[2].empty() ? "" : " ±", parts[2]);
}

void print_neighbours(const Cells& cells, const std::vector<Neighbour>& neighbours,
                      const std::string& role, std::ostream& out) {
  out << '\n';
  if (neighbours.empty()) return print_paragraph(role + "s: none was seen.", out);
  TextTable table{joined(cost_columns("Cost"), Columns{{role, ColumnKind::name},
                                                       {"Called at", ColumnKind::detail},
                                                       {"Source", ColumnKind::detail}})};
  for (const auto& [function, cost, site] : neighbours) {
    table.rows.push_back(joined(
        cells.cost(cost),
        Row{cells.name(function), cells.place(site.file, site.line), cells.source(function)}));
  }
  print_rows(std::move(table), cells.options, out);
}

Json neighbours_json(const Cells& cells, const std::vector<Neighbour>& neighbours) {
  Json rows = Json::array();
  for (const auto& [function, cost, site] : first_rows(neighbours, cells.options.limit)) {
    Json row = cells.function_json({function, {}, cost});
    for (const char* field : {"self", "self_samples", "self_error"}) row.erase(field);
    row["called_at"] = cells.frame_json(site);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

TextTable function_table(const Cells& cells, std::span<const FunctionCost> functions) {
  TextTable table{joined(cost_columns("Self"), cost_columns("Total"),
                         Columns{{"Function", ColumnKind::name},
                                 {"Source", ColumnKind::detail},
                                 {"Module", ColumnKind::detail}})};
  for (const auto& [function, self, total] : functions) {
    table.rows.push_back(
        joined(cells.cost(self), cells.cost(total),
               Row{cells.name(function), cells.source(function), cells.module(function)}));
  }
  return table;
}

void print_function_heading(const Cells& cells, const FunctionCost& row, std::ostream& out) {
  const Profile& profile = cells.profile;
  const Function& function = profile.functions[row.function];
  out << emphasized(printable(cells.name(row.function)), terminal_of(out)) << '\n';
  std::string place = "an unknown place";
  if (function.file != kNone) {
    place = profile.files[function.file];
    if (function.line != 0) place += fmt::format(":{}", function.line);
  }
  if (function.module != kNone) place += ", in " + cells.module(row.function);
  print_paragraph("Defined at " + printable(place), out);
  print_paragraph(fmt::format("{}: {} self, {} total", cells.title(), cost_phrase(cells, row.self),
                              cost_phrase(cells, row.total)),
                  out);
}

void print_text(const Cells& cells, const FlatProfile& flat, std::ostream& out) {
  if (flat.story) {
    print_text(cells, *flat.story, out);
    out << '\n';
  }
  out << cells.title() << " by function:\n";
  print_rows(function_table(cells, flat.functions), cells.options, out);
  if (flat.imbalance) print_text(cells, *flat.imbalance, out << '\n');
}

void add_json(const Cells& cells, const FlatProfile& flat, Json& document) {
  add_json(cells, flat.findings, document);
  if (flat.story) add_json(cells, *flat.story, document);
  document.update(cells.whole_json());
  Json& rows = document["functions"] = Json::array();
  for (const FunctionCost& row : first_rows(flat.functions, cells.options.limit)) {
    rows.push_back(cells.function_json(row));
  }
  if (flat.imbalance) add_json(cells, *flat.imbalance, document);
}

void print_text(const Cells& cells, const NamedFunctions& named, std::ostream& out) {
  std::string_view gap;
  for (const auto& [row, neighbours] : named.functions) {
    print_function_heading(cells, row, out << std::exchange(gap, "\n"));
    print_neighbours(cells, neighbours.callers, "Caller", out);
    print_neighbours(cells, neighbours.callees, "Callee", out);
  }
}

void add_json(const Cells& cells, const NamedFunctions& named, Json& document) {
  document.update(cells.whole_json());
  for (const auto& [found, neighbours] : named.functions) {
    Json row = cells.function_json(found);
    row["callers"] = neighbours_json(cells, neighbours.callers);
    row["callees"] = neighbours_json(cells, neighbours.callees);
    document["functions"].push_back(std::move(row));
  }
}

}  // namespace callsift
