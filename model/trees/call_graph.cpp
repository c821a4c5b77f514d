#include "model/trees/call_graph.hpp"

#include <algorithm>

#include "model/trees/stack_tree.hpp"

namespace callsift {

CallGraph build_call_graph(const Profile& profile, std::span<const Metric> metrics) {
  CallGraph graph;
  std::vector<TreeCosts> trees;
  for (const Metric& metric : metrics) {
    trees.push_back(tree_costs(profile, metric));
    graph.totals.push_back(trees.back().whole.amount);
  }
  const auto costs_at = [&](CallNode node, CodePosition position) {
    PositionCosts& costs = graph.nodes[node][position];
    costs.self.resize(metrics.size());
    return &costs;
  };

  std::vector<PositionCosts*> path = {costs_at({}, {})};
  visit_frames(profile, [&](const FrameVisit& visit) {
    if (visit.depth >= path.size()) return;  // below a frame that was left out
    path.resize(visit.depth + 1);
    const auto is_free = [&](const TreeCosts& tree) { return tree.total[visit.stack] == Cost{}; };
    if (std::ranges::all_of(trees, is_free)) return;

    const CallNode node{visit.frame.function, visit.recursion > 0};
    const bool node_is_on_stack = visit.recursion > 1;
    Call& call = path.back()->calls[node];
    call.amounts.resize(metrics.size());
    path.push_back(costs_at(node, {visit.frame.file, visit.address, visit.frame.line}));
    for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
      const Cost& total = trees[metric].total[visit.stack];
      call.samples += total.samples;
      if (!node_is_on_stack) call.amounts[metric] += total.amount;
      if (visit.innermost) path.back()->self[metric] += trees[metric].self[visit.stack].amount;
    }
  });
  if (holds_only_calls(profile)) {
    // The root reaches only what the file says it does, and not each stack of one frame.
    path.front()->calls.clear();
    for (const StatedCall& call : profile.calls) {
      const SourceFrame& site = call.site;
      graph.nodes.try_emplace({call.callee});
      costs_at({site.function}, {site.file, call.address, site.line})->calls[{call.callee}] = {
          Amounts(metrics.size(), call.cost), call.count};
    }
  }
  return graph;
}

}  // namespace callsift
