#include "cpython/weaving.hpp"

#include <algorithm>

namespace callsift::cpython {
namespace {

using Kind = Frame::Kind;

/// The functions of one evaluation.
struct Group {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::uint32_t native = kNowhere;
};

bool is_in_interpreter(Native frame) {
  return frame == Native::interpreter || frame == Native::evaluation;
}

std::vector<Group> groups_of(std::span<const Frame> python, bool takes_doubtful) {
  std::vector<Group> groups;
  for (std::uint32_t index = 0; index < python.size(); ++index) {
    const Frame& frame = python[index];
    const bool opens = frame.kind == Kind::evaluation ||
                       (frame.kind == Kind::doubtful_evaluation && takes_doubtful);
    if (opens || groups.empty()) groups.push_back({index, index, opens ? frame.offset : kNowhere});
    groups.back().end = index + 1;
  }
  return groups;
}

std::vector<Group> place_by_address(const Stacks& stacks) {
  std::vector<Group> groups = groups_of(stacks.python, true);
  std::uint32_t least = 0;
  for (Group& group : groups) {
    if (group.native >= least && group.native < stacks.native.size() &&
        is_in_interpreter(stacks.native[group.native])) {
      least = group.native;
    } else {
      group.native = kNowhere;
    }
  }
  return groups;
}

// Before 3.11 nothing ties the two together, but each function has an evaluation to itself.
std::vector<Group> place_by_count(const Stacks& stacks) {
  std::vector<std::uint32_t> evaluations;
  for (std::uint32_t index = 0; index < stacks.native.size(); ++index) {
    if (stacks.native[index] == Native::evaluation) evaluations.push_back(index);
  }
  std::vector<Group> groups = groups_of(stacks.python, true);
  const bool is_whole = !stacks.native_is_cut && !stacks.python_is_cut;
  if (is_whole && groups.size() > evaluations.size()) groups = groups_of(stacks.python, false);
  // The innermost evaluation has yet to link its frame, or has unlinked it. If more are to spare,
  // they are the outer ones, which a greenlet keeps from its creator.
  if (is_whole && !stacks.is_in_call && evaluations.size() == groups.size() + 1)
    evaluations.pop_back();
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    group->native = evaluations.empty() ? kNowhere : evaluations.back();
    if (!evaluations.empty()) evaluations.pop_back();
  }
  return groups;
}

bool is_trampoline(std::span<const Native> native, std::size_t index) {
  if (native[index] != Native::generated) return false;
  const bool is_called_by_interpreter = index > 0 && is_in_interpreter(native[index - 1]);
  if (index + 1 == native.size()) return is_called_by_interpreter;
  return native[index + 1] == Native::evaluation && (index == 0 || is_called_by_interpreter);
}

}  // namespace

std::vector<Strand> weave(const Stacks& stacks) {
  const bool has_addresses = std::ranges::none_of(stacks.python, [](const Frame& frame) {
    return frame.kind != Kind::function && frame.word == 0;
  });
  std::vector<Group> groups = has_addresses ? place_by_address(stacks) : place_by_count(stacks);
  const auto is_placed = [](const Group& group) { return group.native != kNowhere; };
  const auto first_placed = std::ranges::find_if(groups, is_placed);

  std::uint32_t next = 0;  // of the native frames
  if (stacks.python_is_cut) {
    next = first_placed != groups.end() ? first_placed->native
                                        : static_cast<std::uint32_t>(stacks.native.size());
    while (next > 0 && stacks.native[next - 1] != Native::evaluation) --next;
  }
  std::vector<Strand> strands;
  strands.reserve(stacks.native.size() + stacks.python.size());
  const auto add_native_up_to = [&](std::size_t end) {
    for (; next < end; ++next) {
      if (!is_trampoline(stacks.native, next)) strands.push_back({false, next});
    }
  };
  for (auto group = groups.begin(); group != groups.end(); ++group) {
    if (group >= first_placed || !(stacks.native_is_cut || stacks.python_is_cut)) {
      // With no evaluation on this stack at or inside its own, it is not running here.
      const auto placed = std::find_if(group, groups.end(), is_placed);
      if (placed == groups.end()) break;
      add_native_up_to(placed->native + std::size_t{1});
    }
    for (std::uint32_t index = group->begin; index < group->end; ++index) {
      if (stacks.python[index].kind == Kind::function) strands.push_back({true, index});
    }
  }
  add_native_up_to(stacks.native.size());
  return strands;
}

}  // namespace callsift::cpython
