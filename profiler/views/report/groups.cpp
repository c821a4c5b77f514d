// The views by module, file, line and process.
#include <fmt/format.h>

#include "model/kernel_code.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

std::string_view word_of(Grouping grouping) {
  constexpr std::array kWords = {"module", "file", "line", "process"};
  return kWords.at(static_cast<std::size_t>(grouping));
}

/// A module's or a file's path, `path:line`, or a process's name.
std::string group_name(const Profile& profile, const Group& group, Grouping grouping) {
  if (group.id == kNone) {
    const bool is_label = group.function != kNone && grouping != Grouping::line;
    if (!is_label) return "[unknown]";
    const Function& function = profile.functions[group.function];
    return is_kernel_module(profile, function.module) ? kernel_path() : function.name;
  }
  if (grouping == Grouping::module) return profile.modules[group.id].path;
  if (grouping == Grouping::process) return profile.processes[group.id].name;
  const std::string& file = profile.files[group.id];
  return group.line == 0 ? file : fmt::format("{}:{}", file, group.line);
}

TextTable process_table(const Cells& cells, const GroupedCosts& costs) {
  TextTable table{joined(cost_columns("Cost"), Columns{{"PID"},
                                                       {"Rank", ColumnKind::detail},
                                                       {"Process", ColumnKind::name},
                                                       {"Command", ColumnKind::name}})};
  for (const GroupCost& row : costs.groups) {
    const Process& process = cells.profile.processes[row.group.id];
    table.rows.push_back(joined(cells.cost(as_sampled(row.self, costs.whole)),
                                Row{std::to_string(process.pid), process.rank, process.name,
                                    printable_command(process.command)}));
  }
  return table;
}

TextTable code_table(const Cells& cells, const GroupedCosts& costs, Grouping grouping) {
  const bool by_line = grouping == Grouping::line;
  const std::string title = by_line ? "Line" : grouping == Grouping::file ? "File" : "Module";
  TextTable table{joined(cost_columns("Self"), cost_columns("Total"),
                         Columns{{title, ColumnKind::name},
                                 {"Function", ColumnKind::name},
                                 {"Folder", ColumnKind::detail}})};
  for (const auto& [group, self, total] : costs.groups) {
    const std::string path = group_name(cells.profile, group, grouping);
    const std::string name(group.id == kNone ? path : base_name(path));
    const std::string folder = path.substr(0, path.size() - name.size());
    table.rows.push_back(
        joined(cells.cost(self), holds_only_calls(cells.profile) ? Row(3) : cells.cost(total),
               by_line ? Row{name, cells.name(group.function), ""} : Row{name, "", folder}));
  }
  return table;
}

Json group_json(const Cells& cells, const GroupCost& cost, Grouping grouping) {
  const Profile& profile = cells.profile;
  const Group& group = cost.group;
  Json row = {{"name", group_name(profile, group, grouping)}};
  row.update(cells.costs_json(cost.self, cost.total));
  if (grouping == Grouping::process) {
    const Cost sampled = as_sampled(cost.self, cells.whole);
    row["self_error"] = row["total_error"] = cells.costs_json(sampled, sampled)["self_error"];
  }
  if (holds_only_calls(profile)) row["total"] = nullptr;
  if (grouping == Grouping::line) {
    const Json frame = cells.frame_json({group.function, group.id, group.line});
    row.update({{"file", frame["file"]}, {"line", frame["line"]}, {"function", frame["name"]}});
  } else if (grouping == Grouping::process) {
    const Process& process = profile.processes[group.id];
    row.update(
        {{"pid", process.pid}, {"command", process.command}, {"rank", or_null(process.rank)}});
  }
  return row;
}

}  // namespace

void print_text(const Cells& cells, const GroupedCosts& costs, std::ostream& out) {
  out << cells.title() << " by " << word_of(costs.grouping) << ":\n";
  print_rows(costs.grouping == Grouping::process ? process_table(cells, costs)
                                                 : code_table(cells, costs, costs.grouping),
             cells.options, out);
}

void add_json(const Cells& cells, const GroupedCosts& costs, Json& document) {
  document.update(cells.whole_json());
  const std::string word(word_of(costs.grouping));
  Json& rows = document[word + (word.ends_with('s') ? "es" : "s")] = Json::array();
  for (const GroupCost& row : first_rows(costs.groups, cells.options.limit)) {
    rows.push_back(group_json(cells, row, costs.grouping));
  }
}

}  // namespace callsift
