#include "model/trees/stack_tree.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace callsift {

LocationId label_location(Profile& profile, std::string_view label) {
  const auto known = std::ranges::find(profile.locations, label, &Location::label);
  if (known != profile.locations.end() && known->kind == LocationKind::label) {
    return static_cast<LocationId>(known - profile.locations.begin());
  }
  profile.functions.push_back({std::string(label)});
  profile.locations.push_back(
      {.kind = LocationKind::label,
       .label = std::string(label),
       .frames = {{static_cast<FunctionId>(profile.functions.size() - 1)}}});
  return static_cast<LocationId>(profile.locations.size() - 1);
}

bool is_named(const Profile& profile) {
  return std::ranges::none_of(profile.locations,
                              [](const Location& location) { return location.frames.empty(); });
}

TreeCosts tree_costs(const Profile& profile, const Metric& metric) {
  TreeCosts costs{std::vector<Cost>(profile.stacks.size())};
  for (const StackCost& entry : stack_costs(profile, metric)) costs.self[entry.stack] += entry.cost;
  costs.total = costs.self;
  for (std::size_t id = profile.stacks.size(); id-- > 0;) {
    const StackId caller = profile.stacks[id].caller;
    (caller == kNone ? costs.whole : costs.total[caller]) += costs.total[id];
  }
  return costs;
}

void visit_frames(const Profile& profile, const std::function<void(const FrameVisit&)>& visit) {
  if (!is_named(profile)) throw std::invalid_argument("the profile has no function names yet");

  StackId first_root = kNone;
  std::vector<StackId> first_callee(profile.stacks.size(), kNone);
  std::vector<StackId> next_sibling(profile.stacks.size());
  for (auto id = static_cast<StackId>(profile.stacks.size()); id-- > 0;) {
    const StackId caller = profile.stacks[id].caller;
    next_sibling[id] = std::exchange(caller == kNone ? first_root : first_callee[caller], id);
  }

  std::vector<std::uint32_t> open_frames(profile.functions.size());
  std::uint32_t depth = 0;
  const auto enter = [&](StackId id) {
    const Location& location = profile.locations[profile.stacks[id].location];
    for (const SourceFrame& frame : location.frames) {
      visit({id, frame, location.address, depth++, open_frames[frame.function]++,
             &frame == &location.frames.back()});
    }
  };
  const auto leave = [&](StackId id) {
    for (const SourceFrame& frame : profile.locations[profile.stacks[id].location].frames) {
      --open_frames[frame.function];
      --depth;
    }
  };

  // A loop, because a profiled stack may be deeper than our own.
  for (StackId id = first_root; id != kNone;) {
    enter(id);
    StackId next = first_callee[id];
    for (; next == kNone && id != kNone; id = profile.stacks[id].caller) {
      leave(id);
      next = next_sibling[id];
    }
    id = next;
  }
}

}  // namespace callsift
