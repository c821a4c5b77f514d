#include "formats/folded/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "model/identities.hpp"
#include "model/text/printable.hpp"
#include "model/trees/function_tree.hpp"

namespace callsift {
namespace {

std::string frame_name(std::string_view name) {
  std::string text = printable_name(name);
  std::ranges::replace(text, ';', ':');
  return text;
}

/// The stacks merged by the names that are written.
struct NameTree {
  explicit NameTree(const Profile& profile) {
    // Frames that were read from folded stacks keep their spelling, which may hold a file and a
    // line.
    const bool by_location = profile.import && !holds_only_calls(profile);
    std::unordered_map<std::string, std::uint32_t> known;
    std::vector<std::uint32_t> keys;
    for (std::size_t id = 0;
         id < (by_location ? profile.locations.size() : profile.functions.size()); ++id) {
      const auto [entry, is_new] = known.try_emplace(
          frame_name(by_location ? profile.locations[id].label : profile.functions[id].name),
          names.size());
      if (is_new) names.push_back(entry->first);
      keys.push_back(entry->second);
    }
    node_of_stack = tree.add(profile, [&](const FrameVisit& visit) {
      return keys[by_location ? profile.stacks[visit.stack].location : visit.frame.function];
    });
  }

  std::string_view name_of(std::uint32_t node) const { return names[tree.nodes[node].location]; }

  std::vector<std::string> names;
  FunctionTree tree;
  std::vector<std::uint32_t> node_of_stack;
};

/// Each node's place in a depth-first visit that takes callees by name.
std::vector<std::uint32_t> ranks_by_name(const NameTree& named) {
  const std::vector<Stack>& nodes = named.tree.nodes;
  std::vector<std::vector<std::uint32_t>> callees(nodes.size());
  for (std::uint32_t node = 1; node < nodes.size(); ++node) {
    callees[nodes[node].caller].push_back(node);
  }
  std::vector<std::uint32_t> ranks(nodes.size());
  std::uint32_t next_rank = 0;
  for (std::vector<std::uint32_t> waiting = {0}; !waiting.empty();) {
    const std::uint32_t node = waiting.back();
    waiting.pop_back();
    ranks[node] = next_rank++;
    std::ranges::sort(callees[node], std::greater(), [&](auto one) { return named.name_of(one); });
    waiting.insert(waiting.end(), callees[node].begin(), callees[node].end());
  }
  return ranks;
}

/// What each thread's stacks begin with.
std::vector<std::string> owner_frames(const Profile& profile, const ExportOptions& options) {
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

void write_frames(const NameTree& named, std::uint32_t node, std::ostream& out) {
  std::vector<std::string_view> names;
  for (; node != 0; node = named.tree.nodes[node].caller) names.push_back(named.name_of(node));
  for (std::size_t left = names.size(); left-- > 0;) out << names[left] << (left > 0 ? ';' : ' ');
}

}  // namespace

void write_folded(const Profile& profile, const ExportOptions& options, std::ostream& out) {
  const NameTree tree(profile);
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
