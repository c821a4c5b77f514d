#include "formats/folded_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "formats/printable.hpp"
#include "formats/stack_tree.hpp"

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

NameTree merge_by_name(const Profile& profile, const std::vector<std::string>& function_names) {
  NameTree tree;
  tree.node_of_stack.resize(profile.stacks.size());
  std::vector<std::uint32_t> path = {0};
  visit_frames(profile, [&](const FrameVisit& visit) {
    path.resize(visit.depth + 1);
    const std::string_view name = function_names[visit.frame.function];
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

std::string owner_frames(const Profile& profile, ThreadId id, const FoldedOptions& options) {
  const Thread& thread = profile.threads[id];
  const Process& process = profile.processes[thread.process];
  std::string frames;
  if (options.process_frames) {
    frames += fmt::format("{} (pid {});", frame_name(process.name), process.pid);
  }
  if (options.thread_frames) {
    frames += fmt::format("{} (tid {});", frame_name(thread.name), thread.tid);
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
  std::vector<std::string> function_names;
  function_names.reserve(profile.functions.size());
  for (const Function& function : profile.functions) {
    function_names.push_back(frame_name(function.name));
  }
  const NameTree tree = merge_by_name(profile, function_names);
  const std::vector<std::uint32_t> ranks = ranks_by_name(tree);

  struct Line {
    std::uint32_t node = 0;
    std::uint64_t amount = 0;
  };
  std::map<std::pair<std::string, std::uint32_t>, Line> lines;
  for (const StackCost& entry : stack_costs(profile, options.metric)) {
    if (entry.cost.amount == 0) continue;
    const std::uint32_t node = tree.node_of_stack[entry.stack];
    Line& line = lines[{owner_frames(profile, entry.thread, options), ranks[node]}];
    line = {node, line.amount + entry.cost.amount};
  }
  for (const auto& [order, line] : lines) {
    out << order.first;
    write_frames(tree, line.node, out);
    out << line.amount << '\n';
  }
}

}  // namespace callsift
