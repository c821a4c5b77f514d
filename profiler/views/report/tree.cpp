// The top-down and bottom-up views.
#include <fmt/format.h>

#include "profiler/views/report/views.hpp"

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

void print_text(const Cells& cells, const CallTree& tree, std::ostream& out) {
  const ViewOptions& options = cells.options;
  TextTable table{
      joined(cost_columns(tree.is_bottom_up ? "Cost" : "Total"),
             Columns{{"Self"}, {"Function", ColumnKind::name}, {"Source", ColumnKind::detail}})};
  const std::vector<std::string> guides = guides_of(tree.rows);
  for (const TreeRow& row : tree.rows) {
    const bool has_self = !tree.is_bottom_up && row.self.amount > 0;
    table.rows.push_back(joined(
        cells.cost(row.total),
        Row{has_self ? cells.amount(row.self.amount) : "",
            guides[table.rows.size()] + cells.name(row.function), cells.source(row.function)}));
  }
  print_paragraph(fmt::format("{}, each function above its {}:", cells.title(),
                              tree.is_bottom_up ? "callers" : "callees"),
                  out);
  if (!tree.pruned || !tree.rows.empty()) print_rows(std::move(table), options, out);
  if (!tree.pruned) return;
  print_paragraph(tree.rows.size() == options.limit
                      ? "Cheaper rows are left out; --limit 0 shows them."
                      : fmt::format("Rows under {:g}% are left out; --min-share 0 shows them.",
                                    100 * options.least_share),
                  out);
}

// A list and not nested objects, because few JSON parsers take a stack's depth.
void add_json(const Cells& cells, const CallTree& tree, Json& document) {
  document.update(cells.whole_json());
  document["pruned"] = tree.pruned;
  Json& rows = document["tree"] = Json::array();
  for (const TreeRow& node : tree.rows) {
    Json row = cells.function_json({node.function, node.self, node.total});
    row["depth"] = node.depth;
    row["parent"] = node.parent == kNone ? Json() : Json(node.parent);
    rows.push_back(std::move(row));
  }
}

}  // namespace callsift
