#include "formats/callgrind/writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "model/text/printable.hpp"
#include "model/trees/call_graph.hpp"

namespace callsift {
namespace {

constexpr std::string_view kRootName = "[all]";
constexpr std::string_view kUnknown = "???";

/// Spells a name as "(7) name" at first and as "(7)" after that. Since an ID always leads, a name
/// that itself looks like "(12) x" is read as text.
template <typename Key>
class NameIds {
 public:
  std::string refer(const Key& key, std::string_view name) {
    const auto [entry, is_new] = ids_.try_emplace(key, ids_.size() + 1);
    return is_new ? fmt::format("({}) {}", entry->second, name)
                  : fmt::format("({})", entry->second);
  }

 private:
  std::map<Key, std::size_t> ids_;
};

struct NodeNames {
  std::string object{kUnknown};
  std::string file{kUnknown};
  std::string function{kRootName};
  std::uint32_t line = 0;
};

std::string file_name(const Profile& profile, FileId file) {
  if (file == kNone) return std::string(kUnknown);
  // callgrind_annotate strips the current folder from some mentions of a path and not from others,
  // and then lists the function twice. It does not recognise the folder behind "/.".
  const std::string name = printable_name(profile.files[file]);
  return name.starts_with('/') ? "/." + name : name;
}

/// callgrind_annotate knows a function by file and name alone, so no two may share both.
std::map<CallNode, NodeNames> name_nodes(const Profile& profile, const CallGraph& graph) {
  std::map<CallNode, NodeNames> nodes = {{CallNode{}, NodeNames{}}};
  std::map<std::pair<std::string, std::string>, int> uses = {
      {{std::string(kUnknown), std::string(kRootName)}, 1}};
  for (const auto& [node, positions] : graph.nodes) {
    if (node.function == kNone) continue;
    const Function& function = profile.functions[node.function];
    NodeNames& names = nodes[node];
    if (function.module != kNone)
      names.object = printable_name(profile.modules[function.module].path);
    names.file = file_name(profile, function.file);
    names.line = function.line;
    names.function =
        node.recursive ? nodes.at({node.function}).function + "'2" : printable_name(function.name);
    for (int use = 0; (use = ++uses[{names.file, names.function}]) > 1;) {
      names.function += fmt::format(" #{}", use);
    }
  }
  return nodes;
}

void write_header(const Profile& profile, std::span<const Metric> metrics, const Amounts& totals,
                  std::ostream& out) {
  const Run& run = profile.run;
  out << "# callgrind format\nversion: 1\ncreator: callsift\n";
  if (!profile.processes.empty()) out << "pid: " << profile.processes.front().pid << '\n';
  out << "cmd: " << printable_name(printable_command(run.command)) << "\npart: 1\n\n";
  if (!profile.import) {
    out << fmt::format("desc: Sampling: {} Hz, {} stacks\n", run.frequency_hz,
                       run.stacks ? "with" : "without");
    out << "desc: Call counts: the number of samples through a call, not how often it was made\n";
  }
  for (const std::string& note : wording_of(profile.notes)) {
    out << "desc: Note: " << printable(note) << '\n';
  }

  out << "\npositions: instr line\n";
  std::vector<std::string_view> events;
  for (const Metric& metric : metrics) {
    events.push_back(metric.callgrind_event);
    out << fmt::format("event: {} : {}{}\n", metric.callgrind_event, metric.title,
                       metric.is_time() ? " (us)" : "");
  }
  out << fmt::format("events: {}\nsummary: {}\n", fmt::join(events, " "), fmt::join(totals, " "));
}

class BodyWriter {
 public:
  BodyWriter(const Profile& profile, const CallGraph& graph, std::ostream& out)
      : profile_(profile), names_(name_nodes(profile, graph)), out_(out) {}

  void write_node(CallNode node, const std::map<CodePosition, PositionCosts>& positions) {
    out_ << '\n';
    write_identity(node, "ob=", "fl=", "fn=");
    const std::string& home = names_.at(node).file;
    std::string current = home;
    const auto switch_to = [&](const std::string& file) {
      if (file == current) return;
      out_ << (file == home ? "fe=" : "fi=") << files_.refer(file, file) << '\n';
      current = file;
    };
    for (const auto& [position, costs] : positions) {
      switch_to(position.file == kNone ? home : file_name(profile_, position.file));
      // Even at no cost: without a line of its own, source annotation would not show a call.
      write_cost_line(position, costs.self);
      for (const auto& [callee, call] : costs.calls) {
        write_identity(callee, "cob=", "cfi=", "cfn=");
        // After "calls=0", readers take the next line for self cost.
        out_ << fmt::format("calls={} 0 {}\n", std::max<std::uint64_t>(call.samples, 1),
                            names_.at(callee).line);
        write_cost_line(position, call.amounts);
      }
    }
    switch_to(home);
  }

 private:
  void write_identity(CallNode node, std::string_view object_key, std::string_view file_key,
                      std::string_view function_key) {
    const NodeNames& names = names_.at(node);
    out_ << object_key << objects_.refer(names.object, names.object) << '\n';
    out_ << file_key << files_.refer(names.file, names.file) << '\n';
    out_ << function_key << functions_.refer(node, names.function) << '\n';
  }

  void write_cost_line(const CodePosition& position, const Amounts& amounts) {
    out_ << fmt::format("{:#x} {} {}\n", position.address, position.line, fmt::join(amounts, " "));
  }

  const Profile& profile_;
  std::map<CallNode, NodeNames> names_;
  std::ostream& out_;
  NameIds<std::string> objects_;
  NameIds<std::string> files_;
  NameIds<CallNode> functions_;
};

}  // namespace

void write_callgrind(const Profile& profile, std::span<const Metric> metrics, std::ostream& out) {
  const CallGraph graph = build_call_graph(profile, metrics);
  write_header(profile, metrics, graph.totals, out);
  BodyWriter body(profile, graph, out);
  for (const auto& [node, positions] : graph.nodes) body.write_node(node, positions);
  out << fmt::format("\ntotals: {}\n", fmt::join(graph.totals, " "));
}

void write_callgrind(const Profile& profile, std::ostream& out) {
  write_callgrind(profile, separate_metrics_of(profile), out);
}

}  // namespace callsift
