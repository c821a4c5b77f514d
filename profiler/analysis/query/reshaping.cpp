#include "profiler/analysis/query/reshaping.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/own_code.hpp"

namespace callsift {
namespace {

bool is_marked(const std::vector<bool>& marks, std::uint32_t id) {
  return id < marks.size() && marks[id];
}

/// The functions of one stack, none twice. Each step and its undoing take constant time.
class DistinctPath {
 public:
  explicit DistinctPath(std::size_t functions) : depths_(functions, kNone) {}

  std::size_t steps() const { return steps_.size(); }

  /// The node above the function's own frame, if it has one; otherwise the last.
  std::uint32_t caller_of(FunctionId function) const {
    const std::uint32_t depth = depth_for(function);
    return depth == 0 ? kNone : frames_[depth - 1].node;
  }

  void enter(FunctionId function, std::uint32_t node) {
    const std::uint32_t depth = depth_for(function);
    if (depth == frames_.size()) frames_.emplace_back();
    steps_.push_back({frames_[depth], depths_[function], length_});
    frames_[depth] = {function, node};
    depths_[function] = depth;
    length_ = depth + 1;
  }

  void undo_to(std::size_t steps) {
    for (; steps_.size() > steps; steps_.pop_back()) {
      Frame& last = frames_[length_ - 1];
      depths_[last.function] = steps_.back().depth;
      last = steps_.back().replaced;
      length_ = steps_.back().length;
    }
  }

 private:
  struct Frame {
    FunctionId function = kNone;
    std::uint32_t node = kNone;
  };
  struct Step {
    Frame replaced;
    std::uint32_t depth;
    std::uint32_t length;
  };

  std::uint32_t depth_for(FunctionId function) const {
    const std::uint32_t depth = depths_[function];
    return depth < length_ && frames_[depth].function == function ? depth : length_;
  }

  std::vector<Frame> frames_;  // those past `length_` come back when steps are undone
  std::uint32_t length_ = 0;
  std::vector<std::uint32_t> depths_;  // where each function was last put
  std::vector<Step> steps_;
};

/// The new stacks, one node for each source frame. A caller comes before its callees.
class FrameTree {
 public:
  struct Node {
    std::uint32_t caller = kNone;
    LocationId location = kNone;
    std::uint32_t frame = 0;  // index into that location's frames
  };

  FrameTree(const Profile& profile, const Reshaping& reshaping)
      : profile_(profile),
        reshaping_(reshaping),
        path_(profile.functions.size()),
        ends_(profile.stacks.size()) {
    for (const Location& location : profile.locations) {
      first_frames_.push_back(first_frames_.back() +
                              static_cast<std::uint32_t>(location.frames.size()));
    }
    std::vector<std::pair<std::uint32_t, std::size_t>> open = {{kNone, 0}};  // node and steps
    std::uint32_t frame = 0;
    visit_frames(profile, [&](const FrameVisit& visit) {
      open.resize(visit.depth + 1);
      path_.undo_to(open.back().second);
      ends_[visit.stack] = extend(open.back().first, profile.stacks[visit.stack].location, frame);
      open.emplace_back(ends_[visit.stack], path_.steps());
      frame = visit.innermost ? 0 : frame + 1;
    });
  }

  /// Each old stack's node.
  const std::vector<std::uint32_t>& ends() const { return ends_; }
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

  /// The node that a stack ending at `top` ends at once it has called into that frame.
  std::uint32_t extend(std::uint32_t top, LocationId location, std::uint32_t frame) {
    const FunctionId function = profile_.locations[location].frames[frame].function;
    if ((frame > 0 && !reshaping_.inlined_frames) || is_left_out(function, top)) return top;
    const std::uint32_t caller = reshaping_.collapse_recursion ? path_.caller_of(function) : top;
    const std::uint32_t node = ids_.find_or({caller, first_frames_[location] + frame}, [&](auto) {
      nodes_.push_back({caller, location, frame});
      return static_cast<std::uint32_t>(nodes_.size() - 1);
    });
    if (reshaping_.collapse_recursion) path_.enter(function, node);
    return node;
  }

  const Profile& profile_;
  const Reshaping& reshaping_;
  DistinctPath path_;
  std::vector<std::uint32_t> ends_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> first_frames_ = {0};  // by LocationId, when all frames are numbered
  StackIds ids_;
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
  profile.stacks.push_back({kNone, label_location(profile, kHiddenLabel)});
  return static_cast<StackId>(profile.stacks.size() - 1);
}

/// Marks the libraries' functions as hidden. Where a stack has nothing else, its samples go to a
/// new one, of a copy of its innermost function, which is not.
void hide_libraries(Profile& profile, std::vector<bool>& hidden) {
  const std::vector<bool> own = own_functions(profile);
  const std::vector<OwnSite> sites = own_sites(profile);
  hidden.resize(own.size());
  const std::vector<bool> asked = hidden;
  for (FunctionId id = 0; id < own.size(); ++id) {
    const Function& function = profile.functions[id];
    const bool is_label = function.module == kNone && function.name.starts_with('[');
    if (!own[id] && !is_label) hidden[id] = true;
  }
  std::map<FunctionId, FunctionId> copies;
  std::map<StackId, StackId> stand_ins;
  for (Sample& sample : profile.samples) {
    SourceFrame frame = sites[sample.stack].frame;
    if (sites[sample.stack].is_own || !hidden[frame.function] || asked[frame.function]) continue;
    const auto [stand_in, is_new] = stand_ins.try_emplace(sample.stack, profile.stacks.size());
    if (is_new) {
      const auto [copy, is_first] = copies.try_emplace(frame.function, profile.functions.size());
      if (is_first) profile.functions.push_back(Function(profile.functions[frame.function]));
      Location location = profile.locations[profile.stacks[sample.stack].location];
      frame.function = copy->second;
      location.frames = {frame};
      profile.stacks.push_back({kNone, static_cast<LocationId>(profile.locations.size())});
      profile.locations.push_back(std::move(location));
    }
    sample.stack = stand_in->second;
  }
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

Profile reshape(Profile profile, Reshaping reshaping) {
  if (reshaping.only_own_code) hide_libraries(profile, reshaping.hidden);
  const FrameTree tree(profile, reshaping);
  const std::vector<StackId> stacks = adopt(tree.nodes(), profile);
  StackId hidden = kNone;
  for (Sample& sample : profile.samples) {
    const std::uint32_t node = tree.ends()[sample.stack];
    if (node == kNone && hidden == kNone) hidden = add_hidden_stack(profile);
    sample.stack = node == kNone ? hidden : stacks[node];
  }
  return profile;
}

}  // namespace callsift
