#include "profiler/analysis/function_costs.hpp"

#include <algorithm>
#include <tuple>

#include "formats/stack_tree.hpp"

namespace callsift {

FunctionCosts function_costs(const Profile& profile, Metric metric) {
  const TreeCosts tree = tree_costs(profile, metric);
  std::vector<FunctionCost> rows(profile.functions.size());
  visit_frames(profile, [&](const FrameVisit& visit) {
    FunctionCost& row = rows[visit.frame.function];
    row.function = visit.frame.function;
    if (visit.recursion == 0) row.total += tree.total[visit.stack];
    if (visit.innermost) row.self += tree.self[visit.stack];
  });
  std::erase_if(rows, [](const FunctionCost& row) { return row.total.amount == 0; });
  std::ranges::sort(rows, [&](const FunctionCost& a, const FunctionCost& b) {
    return std::tie(b.self.amount, b.total.amount, profile.functions[a.function].name, a.function) <
           std::tie(a.self.amount, a.total.amount, profile.functions[b.function].name, b.function);
  });
  return {std::move(rows), tree.whole};
}

}  // namespace callsift
