#include "profiler/analysis/costs/neighbours.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/query/function_lookup.hpp"

namespace callsift {
namespace {

struct Edge {
  Cost cost;
  std::map<std::pair<FileId, std::uint32_t>, std::uint64_t> sites;
  std::uint32_t open_calls = 0;

  void add(const SourceFrame& site, const Cost& more) {
    cost += more;
    sites[{site.file, site.line}] += more.amount;
  }
};

using Edges = std::map<std::pair<FunctionId, FunctionId>, Edge>;  // by caller and callee

Edges edges_on_stacks(const Profile& profile, const Metric& metric, FunctionId function) {
  const TreeCosts tree = tree_costs(profile, metric);
  Edges edges;
  std::vector<std::pair<SourceFrame, Edge*>> path;
  visit_frames(profile, [&](const FrameVisit& visit) {
    for (; path.size() > visit.depth; path.pop_back()) {
      if (Edge* left = path.back().second) --left->open_calls;
    }
    Edge* edge = nullptr;
    const SourceFrame site = path.empty() ? SourceFrame{} : path.back().first;
    if (!path.empty() && (site.function == function || visit.frame.function == function)) {
      edge = &edges[{site.function, visit.frame.function}];
      if (edge->open_calls++ == 0) edge->add(site, tree.total[visit.stack]);
    }
    path.emplace_back(visit.frame, edge);
  });
  return edges;
}

}  // namespace

Neighbours neighbours_of(const Profile& profile, const Metric& metric, FunctionId function) {
  Edges edges = edges_on_stacks(profile, metric, function);
  for (const StatedCall& call : profile.calls) {
    const FunctionId caller = call.site.function;
    if (caller == kNone || (caller != function && call.callee != function)) continue;
    edges[{caller, call.callee}].add(call.site, {call.cost});
  }
  Neighbours found;
  for (const auto& [ends, edge] : edges) {
    if (edge.cost.amount == 0) continue;
    const auto [caller, callee] = ends;
    const auto [file, line] = std::ranges::max_element(edge.sites, {}, [](const auto& site) {
                                return site.second;
                              })->first;
    if (callee == function) found.callers.push_back({caller, edge.cost, {caller, file, line}});
    if (caller == function) found.callees.push_back({callee, edge.cost, {caller, file, line}});
  }
  for (std::vector<Neighbour>* side : {&found.callers, &found.callees}) {
    std::ranges::stable_sort(*side, std::greater(),
                             [](const Neighbour& one) { return one.cost.amount; });
  }
  return found;
}

NamedFunctions functions_named(const Profile& profile, const Metric& metric,
                               std::string_view name) {
  const FunctionCosts costs = function_costs(profile, metric);
  NamedFunctions named{.whole = costs.whole};
  for (const FunctionCost& row : find_functions(profile, costs, name)) {
    named.functions.emplace_back(row, neighbours_of(profile, metric, row.function));
  }
  return named;
}

}  // namespace callsift
