#include "formats/folded/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "model/identities.hpp"
#include "model/text/printable.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

std::string frame_name(std::string_view name) {
  std::string text = printable_name(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

/// Stacks that differ only in addresses are one node here. Node 0 is above all stacks.
struct NameTree {
  struct Node {
    std::string_view name;
    std::uint32_t caller = 0;
    std::map<std::string_view, std::uint32_t> callees;
  };
  std::vector<Node> nodes = std::vector<Node>(1);
  std::vector<std::uint32_t> node_of_stack;
};

/// Frames that were read from folded stacks keep their spelling, which may hold a file and a line.
class FrameNames {
 public:
  explicit FrameNames(const Profile& profile)
      : profile_(profile), is_by_location_(profile.import && !holds_only_calls(profile)) {
    if (is_by_location_) {
      for (const Location& one : profile.locations) names_.push_back(frame_name(one.label));
    } else {
      for (const Function& one : profile.functions) names_.push_back(frame_name(one.name));
    }
  }

  std::string_view of(const FrameVisit& visit) const {
    return names_[is_by_location_ ? profile_.stacks[visit.stack].location : visit.frame.function];
  }

 private:
  const Profile& profile_;
  bool is_by_location_;
  std::vector<std::string> names_;
};

NameTree merge_by_name(const Profile& profile, const FrameNames& names) {
  NameTree tree;
  tree.node_of_stack.resize(profile.stacks.size());
  std::vector<std::uint32_t> path = {0};
  visit_frames(profile, [&](const FrameVisit& visit) {
    path.resize(visit.depth + 1);
    const std::string_view name = names.of(visit);
    const auto fresh = static_cast<std::uint32_t>(tree.nodes.size());
    const std::uint32_t node =
        tree.nodes[path.back()].callees.try_emplace(name, fresh).first->second;
    if (node == fresh) tree.nodes.push_back({name, path.back()});
    path.push_back(node);
    tree.node_of_stack[visit.stack] = node;
  });
  return tree;
}

/// Each node's place in a depth-first visit that takes callees by name.
std::vector<std::uint32_t> ranks_by_name(const NameTree& tree) {
  std::vector<std::uint32_t> ranks(tree.nodes.size());
  std::uint32_t next_rank = 0;
  for (std::vector<std::uint32_t> waiting = {0}; !waiting.empty();) {
    const std::uint32_t node = waiting.back();
    waiting.pop_back();
    ranks[node] = next_rank++;
    const auto& callees = tree.nodes[node].callees;
    for (auto callee = callees.rbegin(); callee != callees.rend(); ++callee) {
      waiting.push_back(callee->second);
    }
  }
  return ranks;
}

/// What each thread's stacks begin with.
std::vector<std::string> owner_frames(const Profile& profile, const FoldedOptions& options) {
  const Identities pids = process_identities(profile);
  const Identities tids = thread_identities(profile);
  std::vector<std::string> frames(profile.threads.size());
  for (ThreadId id = 0; id < frames.size(); ++id) {
    const Thread& thread = profile.threads[id];
    if (options.process_frames) {
      frames[id] += fmt::format("{} (pid {});", frame_name(profile.processes[thread.process].name),
                                frame_name(pids.labels[thread.process]));
    }
    if (options.thread_frames) {
      frames[id] +=
          fmt::format("{} (tid {});", frame_name(thread.name), frame_name(tids.labels[id]));
    }
  }
  return frames;
}

void write_frames(const NameTree& tree, std::uint32_t node, std::ostream& out) {
  std::vector<std::string_view> names;
  for (; node != 0; node = tree.nodes[node].caller) names.push_back(tree.nodes[node].name);
  for (std::size_t left = names.size(); left-- > 0;) out << names[left] << (left > 0 ? ';' : ' ');
}

}  // namespace

void write_folded(const Profile& profile, const FoldedOptions& options, std::ostream& out) {
  const FrameNames names(profile);
  const NameTree tree = merge_by_name(profile, names);
  const std::vector<std::uint32_t> ranks = ranks_by_name(tree);

  struct Line {
    std::uint32_t node = 0;
    std::uint64_t amount = 0;
  };
  const std::vector<std::string> owners = owner_frames(profile, options);
  std::map<std::pair<std::string_view, std::uint32_t>, Line> lines;
  for (const StackCost& entry : stack_costs(profile, options.metric)) {
    if (entry.cost.amount == 0) continue;
    const std::uint32_t node = tree.node_of_stack[entry.stack];
    Line& line = lines[{owners[entry.thread], ranks[node]}];
    line = {node, line.amount + entry.cost.amount};
  }
  for (const auto& [order, line] : lines) {
    out << order.first;
    write_frames(tree, line.node, out);
    out << line.amount << '\n';
  }
}

}  // namespace callsift
