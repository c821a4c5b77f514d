// Stacks merged by what their frames are called, so that those which differ only in addresses are
// one path.
#pragma once

#include "model/trees/stack_tree.hpp"

namespace callsift {

class FunctionTree {
 public:
  /// Each `location` is a key. Node 0 is above all stacks, and a caller comes before its callees.
  std::vector<Stack> nodes = {{0, 0}};

  /// Frames with one `key_of` below one caller become one node; kNone leaves a frame out, and must
  /// then do so for its callees. `enter` is told each frame's node. Returns each stack's node.
  template <typename KeyOf, typename Enter = void (*)(const FrameVisit&, std::uint32_t)>
  std::vector<std::uint32_t> add(
      const Profile& profile, const KeyOf& key_of,
      const Enter& enter = [](const FrameVisit&, std::uint32_t) {}) {
    std::vector<std::uint32_t> node_of_stack(profile.stacks.size());
    std::vector<std::uint32_t> path = {0};
    visit_frames(profile, [&](const FrameVisit& visit) {
      const std::uint32_t key = key_of(visit);
      if (key == kNone) return;
      path.resize(visit.depth + 1);
      path.push_back(node_of_stack[visit.stack] = table_.extend(path.back(), key));
      enter(visit, path.back());
    });
    return node_of_stack;
  }

 private:
  StackTable table_{nodes};
};

}  // namespace callsift
