// The prefix tree of stacks seen from its roots: costs below each node, and a visit of every frame.
#pragma once

#include <functional>
#include <vector>

#include "formats/metric.hpp"
#include "formats/profile.hpp"

namespace callsift {

/// Whether every location has its frames, as all that follows requires.
bool is_named(const Profile& profile);

/// One metric, indexed by StackId.
struct TreeCosts {
  std::vector<Cost> self;
  std::vector<Cost> total;
  Cost whole;
};

TreeCosts tree_costs(const Profile& profile, Metric metric);

/// A source frame at one node of the tree. Inlined frames are frames like any other.
struct FrameVisit {
  StackId stack = kNone;
  SourceFrame frame;
  std::uint64_t address = 0;
  std::uint32_t depth = 0;      // frames above this one
  std::uint32_t recursion = 0;  // how many of those are of the same function
  bool innermost = false;       // of its node: the node's self cost is this frame's
};

/// Visits depth first, so a frame's caller is the last one visited at the depth above.
/// Throws std::invalid_argument if the profile is not named.
void visit_frames(const Profile& profile, const std::function<void(const FrameVisit&)>& visit);

}  // namespace callsift
