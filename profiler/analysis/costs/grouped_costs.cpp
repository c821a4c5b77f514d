#include "profiler/analysis/costs/grouped_costs.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "model/kernel_code.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

struct Tally {
  Cost self;
  Cost total;
  std::uint32_t open_frames = 0;
};

Group group_of(const Profile& profile, const SourceFrame& frame, Grouping grouping) {
  if (grouping == Grouping::line) return {frame.file, frame.line, frame.function};
  const Function& function = profile.functions[frame.function];
  const std::uint32_t id = grouping == Grouping::module ? function.module : frame.file;
  const bool is_label = function.module == kNone && function.name.starts_with('[');
  return {.id = id, .function = id == kNone && is_label ? frame.function : kNone};
}

std::map<Group, Tally> tally_code(const Profile& profile, const Metric& metric, Grouping grouping) {
  const TreeCosts tree = tree_costs(profile, metric);
  // The kernel's functions have no files, and the first stands for them all.
  FunctionId of_kernel = kNone;
  const auto group_at = [&](const SourceFrame& frame) {
    const ModuleId module = profile.functions[frame.function].module;
    if (grouping != Grouping::file || frame.file != kNone || !is_kernel_module(profile, module)) {
      return group_of(profile, frame, grouping);
    }
    if (of_kernel == kNone) of_kernel = frame.function;
    return Group{.function = of_kernel};
  };
  std::map<Group, Tally> tallies;
  std::vector<Tally*> path;
  visit_frames(profile, [&](const FrameVisit& visit) {
    for (; path.size() > visit.depth; path.pop_back()) --path.back()->open_frames;
    Tally& tally = *path.emplace_back(&tallies[group_at(visit.frame)]);
    if (tally.open_frames++ == 0) tally.total += tree.total[visit.stack];
    if (visit.innermost) tally.self += tree.self[visit.stack];
  });
  return tallies;
}

std::map<Group, Tally> tally_processes(const Profile& profile, const Metric& metric) {
  std::map<Group, Tally> tallies;
  for (const auto& [stack, thread, cost] : stack_costs(profile, metric)) {
    Tally& tally = tallies[{profile.threads[thread].process}];
    tally.total = tally.self += cost;
  }
  return tallies;
}

}  // namespace

GroupedCosts grouped_costs(const Profile& profile, const Metric& metric, Grouping grouping,
                           bool by_total) {
  const std::map<Group, Tally> tallies = grouping == Grouping::process
                                             ? tally_processes(profile, metric)
                                             : tally_code(profile, metric, grouping);
  GroupedCosts costs{.grouping = grouping};
  for (const auto& [group, tally] : tallies) {
    costs.whole += tally.self;
    if (tally.total.amount > 0) costs.groups.push_back({group, tally.self, tally.total});
  }
  std::ranges::stable_sort(costs.groups, std::greater(), [&](const GroupCost& row) {
    return std::tuple(by_total ? row.total.amount : 0, row.self.amount, row.total.amount);
  });
  return costs;
}

}  // namespace callsift
