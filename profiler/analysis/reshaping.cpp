#include "profiler/analysis/reshaping.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace callsift {
namespace {

bool is_marked(const std::vector<bool>& marks, std::uint32_t id) {
  return id < marks.size() && marks[id];
}

/// The new stacks, one node for each source frame. A caller comes before its callees.
class FrameTree {
 public:
  struct Node {
    std::uint32_t caller = kNone;
    LocationId location = kNone;
    std::uint32_t frame = 0;  // index into that location's frames
  };

  FrameTree(const Profile& profile, const Reshaping& reshaping)
      : profile_(profile), reshaping_(reshaping) {}

  /// The node that a stack ending at `top` ends at once it has called into `location`.
  std::uint32_t extend(std::uint32_t top, LocationId location) {
    const std::vector<SourceFrame>& frames = profile_.locations[location].frames;
    const std::size_t count = reshaping_.inlined_frames ? frames.size() : 1;
    for (std::uint32_t frame = 0; frame < count; ++frame) {
      const FunctionId function = frames[frame].function;
      if (is_left_out(function, top)) continue;
      const Node node{caller_of(function, top), location, frame};
      const auto [known, is_new] = ids_.try_emplace({node.caller, location, frame}, nodes_.size());
      if (is_new) nodes_.push_back(node);
      top = known->second;
    }
    return top;
  }

  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  FunctionId function_at(std::uint32_t node) const {
    return profile_.locations[nodes_[node].location].frames[nodes_[node].frame].function;
  }

  bool is_left_out(FunctionId function, std::uint32_t top) const {
    if (is_marked(reshaping_.hidden, function)) return true;
    const ModuleId module = profile_.functions[function].module;
    return is_marked(reshaping_.collapsed, module) && top != kNone &&
           profile_.functions[function_at(top)].module == module;
  }

  std::uint32_t caller_of(FunctionId function, std::uint32_t top) const {
    if (!reshaping_.collapse_recursion) return top;
    for (std::uint32_t node = top; node != kNone; node = nodes_[node].caller) {
      if (function_at(node) == function) return nodes_[node].caller;
    }
    return top;
  }

  const Profile& profile_;
  const Reshaping& reshaping_;
  std::vector<Node> nodes_;
  std::map<std::tuple<std::uint32_t, LocationId, std::uint32_t>, std::uint32_t> ids_;
};

/// Replaces the profile's locations and stacks by the tree's, joining the frames that came from one
/// location. Returns each node's stack.
std::vector<StackId> adopt(const std::vector<FrameTree::Node>& nodes, Profile& profile) {
  const std::vector<Location> old = std::move(profile.locations);
  profile.locations.clear();
  profile.accesses = {};  // these refer to the old locations
  for (JitFunction& function : profile.jit_functions) function.locations.clear();
  profile.stacks.clear();
  // A new location is an old one's frame, after those of an earlier new location if it is inlined.
  std::map<std::tuple<LocationId, LocationId, std::uint32_t>, LocationId> location_ids;
  std::vector<StackId> stacks;
  for (const FrameTree::Node& node : nodes) {
    const bool inlined = node.caller != kNone && nodes[node.caller].location == node.location &&
                         nodes[node.caller].frame < node.frame;
    const StackId above = node.caller == kNone ? kNone : stacks[node.caller];
    const Stack host = inlined ? profile.stacks[above] : Stack{above, kNone};
    const auto [known, is_new] = location_ids.try_emplace(
        {host.location, node.location, node.frame}, profile.locations.size());
    if (is_new) {
      Location location = inlined ? profile.locations[host.location] : old[node.location];
      if (!inlined) location.frames.clear();
      location.frames.push_back(old[node.location].frames[node.frame]);
      profile.locations.push_back(std::move(location));
    }
    stacks.push_back(static_cast<StackId>(profile.stacks.size()));
    profile.stacks.push_back({host.caller, known->second});
  }
  return stacks;
}

StackId add_hidden_stack(Profile& profile) {
  const auto last = [](const auto& table) { return static_cast<std::uint32_t>(table.size() - 1); };
  profile.functions.push_back({std::string(kHiddenLabel)});
  profile.locations.push_back({.kind = LocationKind::label,
                               .label = std::string(kHiddenLabel),
                               .frames = {{last(profile.functions)}}});
  profile.stacks.push_back({kNone, last(profile.locations)});
  return last(profile.stacks);
}

}  // namespace

Profile focus_on(Profile profile, const std::vector<bool>& focused) {
  const auto is_focused = [&](const SourceFrame& frame) { return focused[frame.function]; };
  std::vector<bool> kept;
  kept.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    kept.push_back(is_marked(kept, stack.caller) ||
                   std::ranges::any_of(profile.locations[stack.location].frames, is_focused));
  }
  std::erase_if(profile.samples, [&](const Sample& sample) {
    return !kept[sample.stack] && sample.state != State::waking && sample.state != State::holding;
  });
  return profile;
}

Profile reshape(Profile profile, const Reshaping& reshaping) {
  FrameTree tree(profile, reshaping);
  std::vector<std::uint32_t> ends;  // each old stack's node
  ends.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    ends.push_back(tree.extend(stack.caller == kNone ? kNone : ends[stack.caller], stack.location));
  }
  const std::vector<StackId> stacks = adopt(tree.nodes(), profile);
  StackId hidden = kNone;
  for (Sample& sample : profile.samples) {
    const std::uint32_t node = ends[sample.stack];
    if (node == kNone && hidden == kNone) hidden = add_hidden_stack(profile);
    sample.stack = node == kNone ? hidden : stacks[node];
  }
  return profile;
}

}  // namespace callsift
