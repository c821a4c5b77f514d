#include "profiler/views/report/tree.hpp"

#include <fmt/format.h>

#include <ostream>

#include "model/text/printable.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {
namespace {

// Every row of a table is as wide as the widest.
constexpr std::uint32_t kMostIndents = 100;

/// The lines before each row's name. Only a fork indents, so a deep stack stays on the screen.
std::vector<std::string> guides_of(const std::vector<TreeRow>& rows) {
  const auto slot = [&](std::uint32_t parent) { return parent == kNone ? rows.size() : parent; };
  std::vector<std::uint32_t> children(rows.size() + 1);
  for (const TreeRow& row : rows) ++children[slot(row.parent)];

  std::vector<std::uint32_t> unseen = children;
  std::vector<std::string> below(rows.size() + 1);
  std::vector<std::uint32_t> forks_above(rows.size() + 1);
  std::vector<std::string> guides;
  for (const TreeRow& row : rows) {
    const std::size_t parent = slot(row.parent);
    const bool forks = children[parent] > 1;
    const bool is_last = --unseen[parent] == 0;
    const std::uint32_t level = forks_above[guides.size()] = forks_above[parent] + (forks ? 1 : 0);
    if (level > kMostIndents) {
      guides.push_back(fmt::format("[depth {}] ", row.depth));
      continue;
    }
    below[guides.size()] = below[parent] + (!forks ? "" : is_last ? "  " : "│ ");
    guides.push_back(below[parent] + (!forks ? "" : is_last ? "└ " : "├ "));
  }
  return guides;
}

}  // namespace

CallTree chosen_tree(const Profile& profile, const ReportOptions& options) {
  const Progress progress("Adding up");
  const TreeLimits limits{options.least_share, options.limit};
  return (options.bottom_up ? bottom_up_tree : top_down_tree)(profile, options.metric, limits);
}

void print_tree(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const CallTree tree = chosen_tree(profile, options);
  const Cells cells{profile, options, tree.whole};
  TextTable table{
      joined(cost_columns(options.bottom_up ? "Cost" : "Total"),
             std::vector<Column>{
                 {"Self"}, {"Function", ColumnKind::name}, {"Source", ColumnKind::detail}})};
  const std::vector<std::string> guides = guides_of(tree.rows);
  for (const TreeRow& row : tree.rows) {
    const bool has_self = !options.bottom_up && row.self.amount > 0;
    table.rows.push_back(joined(
        cells.cost(row.total),
        Row{has_self ? cells.amount(row.self.amount) : "",
            guides[table.rows.size()] + cells.name(row.function), cells.source(row.function)}));
  }
  print_paragraph(fmt::format("{}, each function above its {}:",
                              printable(names_of(profile, options.metric).title),
                              options.bottom_up ? "callers" : "callees"),
                  out);
  if (!tree.pruned || !tree.rows.empty()) print_rows(std::move(table), options, out);
  if (!tree.pruned) return;
  print_paragraph(tree.rows.size() == options.limit
                      ? "Cheaper rows are left out; --limit 0 shows them."
                      : fmt::format("Rows under {:g}% are left out; --min-share 0 shows them.",
                                    100 * options.least_share),
                  out);
}

}  // namespace callsift
