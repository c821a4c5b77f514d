#include "profiler/analysis/costs/call_tree.hpp"

#include <map>

#include "model/trees/function_tree.hpp"

namespace callsift {
namespace {

/// A node of the FunctionTree, with its costs.
struct Path {
  FunctionId function = kNone;
  std::uint32_t caller = 0;
  Cost self;
  Cost total;
  std::vector<std::uint32_t> callees;
};

std::vector<Path> paths_of(const Profile& profile, const Metric& metric) {
  const TreeCosts tree = tree_costs(profile, metric);
  std::vector<Path> paths = {{.total = tree.whole}};
  FunctionTree functions;
  const auto function_with_cost = [&](const FrameVisit& visit) {
    return tree.total[visit.stack].amount == 0 ? kNone : visit.frame.function;
  };
  functions.add(profile, function_with_cost, [&](const FrameVisit& visit, std::uint32_t node) {
    if (node == paths.size()) {
      paths[functions.nodes[node].caller].callees.push_back(node);
      paths.push_back({visit.frame.function, functions.nodes[node].caller});
    }
    Path& path = paths[node];
    path.total += tree.total[visit.stack];
    if (visit.innermost) path.self += tree.self[visit.stack];
  });
  return paths;
}

/// Some stacks, and the path that their next frame in the tree's direction ends.
struct Strand {
  std::uint32_t path = 0;
  Cost cost;
};

struct Branch {
  TreeRow row;
  std::vector<Strand> strands;
};

std::vector<TreeRow> depth_first(const std::vector<TreeRow>& rows) {
  std::vector<std::vector<std::uint32_t>> children(rows.size());
  std::vector<std::uint32_t> waiting;
  for (auto id = static_cast<std::uint32_t>(rows.size()); id-- > 0;) {
    (rows[id].parent == kNone ? waiting : children[rows[id].parent]).push_back(id);
  }
  std::vector<TreeRow> ordered;
  std::vector<std::uint32_t> new_ids(rows.size());
  while (!waiting.empty()) {
    const std::uint32_t id = waiting.back();
    waiting.pop_back();
    new_ids[id] = static_cast<std::uint32_t>(ordered.size());
    TreeRow& row = ordered.emplace_back(rows[id]);
    if (row.parent != kNone) row.parent = new_ids[row.parent];
    waiting.insert(waiting.end(), children[id].begin(), children[id].end());
  }
  return ordered;
}

/// `follow` adds to a list the strands that one continues in, and returns the cost that ends there.
template <typename Follow>
CallTree grow(const Profile& profile, const std::vector<Path>& paths,
              const std::vector<Strand>& first, TreeLimits limits, Follow follow) {
  CallTree tree{.whole = paths.front().total};
  const double least = limits.least_share * static_cast<double>(tree.whole.amount);
  std::multimap<std::pair<std::uint64_t, std::string_view>, Branch> waiting;  // costliest first
  const auto branch_out = [&](const std::vector<Strand>& strands, std::uint32_t parent) {
    std::map<FunctionId, Branch> branches;
    for (const Strand& strand : strands) {
      Branch& branch = branches[paths[strand.path].function];
      branch.row.total += strand.cost;
      branch.strands.push_back(strand);
    }
    for (auto& [function, branch] : branches) {
      const Cost total = branch.row.total;
      if (static_cast<double>(total.amount) < least) {
        tree.pruned = true;
        continue;
      }
      branch.row = {function, parent, parent == kNone ? 0 : tree.rows[parent].depth + 1, total};
      waiting.emplace(std::pair(~total.amount, std::string_view(profile.functions[function].name)),
                      std::move(branch));
    }
  };

  for (branch_out(first, kNone); !waiting.empty() && tree.rows.size() < limits.rows;) {
    const Branch branch = std::move(waiting.extract(waiting.begin()).mapped());
    TreeRow& row = tree.rows.emplace_back(branch.row);
    std::vector<Strand> next;
    for (const Strand& strand : branch.strands) row.self += follow(strand, next);
    branch_out(next, static_cast<std::uint32_t>(tree.rows.size() - 1));
  }
  tree.pruned = tree.pruned || !waiting.empty();
  tree.rows = depth_first(tree.rows);
  return tree;
}

}  // namespace

CallTree top_down_tree(const Profile& profile, const Metric& metric, TreeLimits limits) {
  const std::vector<Path> paths = paths_of(profile, metric);
  const auto follow = [&](const Strand& strand, std::vector<Strand>& next) {
    for (const std::uint32_t id : paths[strand.path].callees) next.push_back({id, paths[id].total});
    return paths[strand.path].self;
  };
  std::vector<Strand> roots;
  follow({}, roots);
  return grow(profile, paths, roots, limits, follow);
}

CallTree bottom_up_tree(const Profile& profile, const Metric& metric, TreeLimits limits) {
  const std::vector<Path> paths = paths_of(profile, metric);
  std::vector<Strand> leaves;
  for (std::uint32_t id = 1; id < paths.size(); ++id) {
    if (paths[id].self.amount > 0) leaves.push_back({id, paths[id].self});
  }
  CallTree tree =
      grow(profile, paths, leaves, limits, [&](const Strand& strand, std::vector<Strand>& next) {
        const std::uint32_t caller = paths[strand.path].caller;
        if (caller == 0) return strand.cost;
        next.push_back({caller, strand.cost});
        return Cost{};
      });
  tree.is_bottom_up = true;
  return tree;
}

}  // namespace callsift
