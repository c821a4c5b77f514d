#include "profiler/analysis/costs/position_costs.hpp"

#include "model/trees/stack_tree.hpp"

namespace callsift {

FunctionPositions position_costs(const Profile& profile, const Metric& metric,
                                 FunctionId function) {
  const TreeCosts tree = tree_costs(profile, metric);
  FunctionPositions found;
  std::vector<std::pair<std::uint32_t, SelfAndTotal*>> path;  // with the depth of each
  std::map<const SelfAndTotal*, std::uint32_t> open_frames;
  visit_frames(profile, [&](const FrameVisit& visit) {
    for (; !path.empty() && path.back().first >= visit.depth; path.pop_back()) {
      --open_frames[path.back().second];
    }
    if (visit.frame.function != function || tree.total[visit.stack].amount == 0) return;
    const auto add_to = [&](SelfAndTotal& costs) {
      path.emplace_back(visit.depth, &costs);
      if (open_frames[&costs]++ == 0) costs.total += tree.total[visit.stack];
      if (visit.innermost) costs.self += tree.self[visit.stack];
    };
    add_to(found.lines[visit.frame.file][visit.frame.line]);
    const LocationKind kind = profile.locations[profile.stacks[visit.stack].location].kind;
    if (visit.address == 0) return;
    add_to(found.addresses[visit.address - (kind == LocationKind::return_address ? 1 : 0)]);
  });

  for (const StatedCall& call : profile.calls) {
    if (call.site.function != function || call.callee == function) continue;
    found.lines[call.site.file][call.site.line].total.amount += call.cost;
    if (call.address != 0) found.addresses[call.address].total.amount += call.cost;
  }
  return found;
}

}  // namespace callsift
