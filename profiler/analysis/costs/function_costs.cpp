#include "profiler/analysis/costs/function_costs.hpp"

#include <algorithm>
#include <tuple>

#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

/// As callgrind_annotate has it: what the calls into a function cost, or if nothing calls it, its
/// own cost and that of its calls. But a call to itself is not counted again.
void add_stated_calls(const std::vector<StatedCall>& calls, std::uint64_t whole,
                      std::vector<FunctionCost>& rows) {
  std::vector<std::uint64_t> incoming(rows.size());
  std::vector<std::uint64_t> outgoing(rows.size());
  const auto add = [&](std::uint64_t& sum, std::uint64_t cost) {
    sum = std::min(sum + cost, whole);
  };
  for (const StatedCall& call : calls) {
    if (call.site.function == call.callee) continue;
    add(incoming[call.callee], call.cost);
    if (call.site.function != kNone) add(outgoing[call.site.function], call.cost);
  }
  for (FunctionId id = 0; id < rows.size(); ++id) {
    FunctionCost& row = rows[id];
    row.function = id;
    add(row.total.amount, incoming[id] == 0 ? outgoing[id] : 0);
    row.total.amount = std::max(row.total.amount, incoming[id]);
  }
}

}  // namespace

FunctionCosts function_costs(const Profile& profile, const Metric& metric, bool by_total) {
  const TreeCosts tree = tree_costs(profile, metric);
  std::vector<FunctionCost> rows(profile.functions.size());
  visit_frames(profile, [&](const FrameVisit& visit) {
    FunctionCost& row = rows[visit.frame.function];
    row.function = visit.frame.function;
    if (visit.recursion == 0) row.total += tree.total[visit.stack];
    if (visit.innermost) row.self += tree.self[visit.stack];
  });
  if (holds_only_calls(profile)) add_stated_calls(profile.calls, tree.whole.amount, rows);
  std::erase_if(rows, [](const FunctionCost& row) { return row.total.amount == 0; });
  std::ranges::sort(rows, [&](const FunctionCost& a, const FunctionCost& b) {
    return std::tie(b.self.amount, b.total.amount, profile.functions[a.function].name, a.function) <
           std::tie(a.self.amount, a.total.amount, profile.functions[b.function].name, b.function);
  });
  if (by_total) {
    std::ranges::stable_sort(rows, std::greater(),
                             [](const auto& row) { return row.total.amount; });
  }
  return {std::move(rows), tree.whole};
}

}  // namespace callsift
