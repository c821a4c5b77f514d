// Stacks merged into a tree of functions: from the roots down, or from where the cost fell up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

struct TreeRow {
  FunctionId function = kNone;
  std::uint32_t parent = kNone;  // an earlier row
  std::uint32_t depth = 0;
  /// Top-down: the cost of the stacks that begin with the path to this row. Bottom-up: of those
  /// that end with it.
  Cost total;
  Cost self;  // the part that goes on to no child: stacks that are this path and no more
};

struct CallTree {
  std::vector<TreeRow> rows;  // depth first, the costlier sibling first
  Cost whole;
  bool pruned = false;
  bool is_bottom_up = false;
};

/// Only the costliest rows are worked out, so a huge profile's tree is as cheap as it is short.
struct TreeLimits {
  double least_share = 0;
  std::size_t rows = std::numeric_limits<std::size_t>::max();
};

CallTree top_down_tree(const Profile& profile, const Metric& metric, TreeLimits limits = {});
CallTree bottom_up_tree(const Profile& profile, const Metric& metric, TreeLimits limits = {});

}  // namespace callsift
