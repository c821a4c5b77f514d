#include "profiler/views/report/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <ostream>

#include "model/text/printable.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {
namespace {

TextTable process_table(const Cells& cells, const GroupedCosts& costs) {
  TextTable table{joined(cost_columns("Cost"), std::vector<Column>{{"PID"},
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
                         std::vector<Column>{{title, ColumnKind::name},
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

}  // namespace

std::string_view word_of(Grouping grouping) {
  constexpr std::array kWords = {"module", "file", "line", "process"};
  return kWords.at(static_cast<std::size_t>(grouping));
}

GroupedCosts sorted_groups(const Profile& profile, const ReportOptions& options) {
  const Progress progress("Adding up");
  GroupedCosts costs = grouped_costs(profile, options.metric, options.grouping);
  if (options.sort_by_total) {
    std::ranges::stable_sort(costs.groups, std::greater(),
                             [](const GroupCost& row) { return row.total.amount; });
  }
  return costs;
}

std::string group_name(const Profile& profile, const Group& group, Grouping grouping) {
  if (group.id == kNone) {
    const bool is_label = group.function != kNone && grouping != Grouping::line;
    return is_label ? profile.functions[group.function].name : "[unknown]";
  }
  if (grouping == Grouping::module) return profile.modules[group.id].path;
  if (grouping == Grouping::process) return profile.processes[group.id].name;
  const std::string& file = profile.files[group.id];
  return group.line == 0 ? file : fmt::format("{}:{}", file, group.line);
}

void print_groups(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const Grouping grouping = options.grouping;
  const GroupedCosts costs = sorted_groups(profile, options);
  const Cells cells{profile, options, costs.whole};
  out << printable(names_of(profile, options.metric).title) << " by " << word_of(grouping) << ":\n";
  print_rows(grouping == Grouping::process ? process_table(cells, costs)
                                           : code_table(cells, costs, grouping),
             options, out);
}

}  // namespace callsift
