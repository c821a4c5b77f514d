#include "profiler/cli/report_json.hpp"

#include <nlohmann/json.hpp>

#include "profiler/analysis/costs/neighbours.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"
#include "profiler/views/output/json_document.hpp"
#include "profiler/views/report/functions.hpp"
#include "profiler/views/report/groups.hpp"
#include "profiler/views/report/ranks.hpp"
#include "profiler/views/report/threads.hpp"
#include "profiler/views/report/tree.hpp"

namespace callsift {
namespace {

Json start_costs(const Profile& profile, Metric metric, const Cost& whole) {
  Json document = start_document(profile, metric);
  document["total"] = whole.amount;
  document["samples"] = whole.samples;
  return document;
}

Json neighbours_json(const Profile& profile, const std::vector<Neighbour>& neighbours,
                     const Cost& whole, std::size_t limit) {
  Json rows = Json::array();
  for (const auto& [function, cost, site] : neighbours) {
    if (rows.size() == limit) break;
    Json row = function_json(profile, {function, {}, cost}, whole);
    for (const char* field : {"self", "self_samples", "self_error"}) row.erase(field);
    row["called_at"] = frame_json(profile, site);
    rows.push_back(std::move(row));
  }
  return rows;
}

Json group_json(const Profile& profile, const GroupCost& cost, Grouping grouping,
                const Cost& whole) {
  const Group& group = cost.group;
  Json row = {{"name", group_name(profile, group, grouping)}};
  row.update(costs_json(cost.self, cost.total, whole));
  if (grouping == Grouping::process) {
    const Cost sampled = as_sampled(cost.self, whole);
    row["self_error"] = row["total_error"] = costs_json(sampled, sampled, whole)["self_error"];
  }
  if (holds_only_calls(profile)) row["total"] = nullptr;
  if (grouping == Grouping::line) {
    const Json frame = frame_json(profile, {group.function, group.id, group.line});
    row.update({{"file", frame["file"]}, {"line", frame["line"]}, {"function", frame["name"]}});
  } else if (grouping == Grouping::process) {
    const Process& process = profile.processes[group.id];
    row.update({{"pid", process.pid},
                {"command", process.command},
                {"rank", process.rank.empty() ? Json() : Json(process.rank)}});
  }
  return row;
}

void add_imbalance(const Profile& profile, const ReportOptions& options, Json& document) {
  const Imbalance imbalance = sorted_imbalance(profile, options);
  const auto spread_json = [&](const Spread& spread) {
    return Json{
        {"min", spread.least},
        {"mean", spread.mean},
        {"max", spread.most},
        {"max_rank", spread.most == 0 ? Json() : Json(imbalance.ranks[spread.most_at].name)}};
  };
  const auto name_json = [&](FunctionId id) {
    return id == kNone ? Json() : Json(profile.functions[id].name);
  };
  Json ranks = Json::array(), functions = Json::array(), spinning = Json::array();
  for (const RankCosts& rank : imbalance.ranks) {
    ranks.push_back({{"name", rank.name},
                     {"work", rank.work},
                     {"mpi", rank.mpi},
                     {"openmp", rank.openmp},
                     {"unknown", rank.unknown}});
  }
  for (const FunctionSpread& row : imbalance.functions) {
    if (functions.size() == options.limit) break;
    functions.push_back({{"name", name_json(row.function)},
                         {"self", spread_json(row.self)},
                         {"total", spread_json(row.total)}});
  }
  for (const SpinSite& site : imbalance.spinning) {
    if (spinning.size() == options.limit) break;
    spinning.push_back({{"runtime", site.is_mpi ? "mpi" : "openmp"},
                        {"call", name_json(site.call)},
                        {"function", name_json(site.function)},
                        {"cost", spread_json(site.cost)}});
  }
  document.update({{"ranks", ranks}, {"imbalance", functions}, {"spinning", spinning}});
}

}  // namespace

void print_functions_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const FunctionCosts costs = sorted_functions(profile, options);
  Json document = start_costs(profile, options.metric, costs.whole);
  Json& rows = document["functions"] = Json::array();
  for (const FunctionCost& row : costs.functions) {
    if (rows.size() == options.limit) break;
    rows.push_back(function_json(profile, row, costs.whole));
  }
  if (is_merged(profile)) add_imbalance(profile, options, document);
  print_document(document, out);
}

void print_ranks_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  Json document = start_document(profile, options.metric);
  add_imbalance(profile, options, document);
  print_document(document, out);
}

void print_one_function_json(const Profile& profile, const ReportOptions& options,
                             std::ostream& out) {
  const FunctionCosts costs = function_costs(profile, options.metric);
  Json document = start_costs(profile, options.metric, costs.whole);
  for (const FunctionCost& found : find_functions(profile, costs, options.function)) {
    const Neighbours neighbours = neighbours_of(profile, options.metric, found.function);
    Json row = function_json(profile, found, costs.whole);
    row["callers"] = neighbours_json(profile, neighbours.callers, costs.whole, options.limit);
    row["callees"] = neighbours_json(profile, neighbours.callees, costs.whole, options.limit);
    document["functions"].push_back(std::move(row));
  }
  print_document(document, out);
}

void print_groups_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const GroupedCosts costs = sorted_groups(profile, options);
  Json document = start_costs(profile, options.metric, costs.whole);
  const std::string word(word_of(options.grouping));
  Json& rows = document[word + (word.ends_with('s') ? "es" : "s")] = Json::array();
  for (const GroupCost& row : costs.groups) {
    if (rows.size() == options.limit) break;
    rows.push_back(group_json(profile, row, options.grouping, costs.whole));
  }
  print_document(document, out);
}

// A list and not nested objects, because few JSON parsers take a stack's depth.
void print_tree_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const CallTree tree = chosen_tree(profile, options);
  Json document = start_costs(profile, options.metric, tree.whole);
  document["pruned"] = tree.pruned;
  Json& rows = document["tree"] = Json::array();
  for (const TreeRow& node : tree.rows) {
    Json row = function_json(profile, {node.function, node.self, node.total}, tree.whole);
    row["depth"] = node.depth;
    row["parent"] = node.parent == kNone ? Json() : Json(node.parent);
    rows.push_back(std::move(row));
  }
  print_document(document, out);
}

void print_threads_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const auto if_recorded = [&](std::uint64_t value) {
    return profile.run.switches ? Json(value) : Json();
  };
  Json document = start_document(profile, options.metric);
  document["unit"] = names_of(Metric::wall).unit;
  const std::vector<Cost> costs = thread_costs(profile, options.metric);
  Json& rows = document["threads"] = Json::array();
  for (const ThreadLife& life : thread_lives(profile, options.metric)) {
    if (rows.size() == options.limit) break;
    const Thread& thread = profile.threads[life.thread];
    const Process& process = profile.processes[thread.process];
    rows.push_back({{"name", thread.name},
                    {"tid", thread.tid},
                    {"process", process.name},
                    {"pid", process.pid},
                    {"rank", process.rank.empty() ? Json() : Json(process.rank)},
                    {"start", to_microseconds(thread.start_ns)},
                    {"lifetime", life.lifetime},
                    {"running", life.running},
                    {"blocked", if_recorded(life.blocked)},
                    {"runnable", if_recorded(life.runnable)},
                    {"voluntary_switches", if_recorded(life.voluntary_switches)},
                    {"involuntary_switches", if_recorded(life.involuntary_switches)},
                    {"cost", costs[life.thread].amount},
                    {"samples", costs[life.thread].samples}});
  }
  print_document(document, out);
}

}  // namespace callsift
