// The prefix tree of stacks seen from its roots: how it grows, the costs below each node, and a
// visit of every frame.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

/// Numbers the nodes of a prefix tree as they are met, each once.
class StackIds {
 public:
  /// `add` enters a node that is new, and returns its index.
  template <typename Add>
  StackId find_or(const Stack& node, const Add& add) {
    const auto [known, is_new] = ids_.try_emplace(std::uint64_t{node.caller} << 32 | node.location);
    if (is_new) known->second = add(node);
    return known->second;
  }

 private:
  std::unordered_map<std::uint64_t, StackId> ids_;
};

/// Adds to a profile's stacks, and none twice. It does not look among those that were there.
class StackTable {
 public:
  explicit StackTable(std::vector<Stack>& stacks) : stacks_(stacks) {}
  StackTable(const StackTable&) = delete;

  StackId extend(StackId caller, LocationId location) {
    return ids_.find_or({caller, location}, [&](const Stack& node) {
      stacks_.push_back(node);
      return static_cast<StackId>(stacks_.size() - 1);
    });
  }

 private:
  std::vector<Stack>& stacks_;
  StackIds ids_;
};

/// Adds a frame that stands for no code to a named profile.
LocationId label_location(Profile& profile, std::string_view label);

/// Whether every location has its frames, as all that follows requires.
bool is_named(const Profile& profile);

/// One metric, indexed by StackId.
struct TreeCosts {
  std::vector<Cost> self;
  std::vector<Cost> total;
  Cost whole;
};

TreeCosts tree_costs(const Profile& profile, const Metric& metric);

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
