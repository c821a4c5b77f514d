#include "profiler/cli/report_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "profiler/analysis/completeness.hpp"
#include "profiler/analysis/thread_lives.hpp"
#include "profiler/cli/report_functions.hpp"
#include "profiler/cli/run_facts.hpp"

namespace callsift {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;  // changes only if a field is removed or changes its meaning

Json run_json(const Run& run) {
  return {{"command", run.command},
          {"duration", to_microseconds(run.duration_ns)},
          {"frequency_hz", run.frequency_hz},
          {"stacks", run.stacks},
          {"switches", run.switches},
          {"exit_status", run.exit_status ? Json(*run.exit_status) : Json()},
          {"finished", run.finished},
          {"own_cost",
           {{"handler", to_microseconds(run.cost.handler_ns)},
            {"unwind", to_microseconds(run.cost.unwind_ns)},
            {"recorder", to_microseconds(run.cost.recorder_ns)}}}};
}

Json stacks_json(const Completeness& stacks) {
  Json truncated = Json::object();
  for (const auto& [end, count] : stacks.truncated) {
    std::string reason(describe(end));
    std::ranges::replace(reason, ' ', '_');
    truncated[reason] = truncated.value(reason, std::uint64_t{0}) + count;
  }
  return {{"walked", stacks.walked}, {"complete", stacks.complete}, {"truncated", truncated}};
}

/// The fields that every view's document begins with.
Json start_document(const Profile& profile, Metric metric, std::string_view unit) {
  return {{"schema", kSchema},
          {"unit", unit},
          {"metric", names_of(metric).word},
          {"run", run_json(profile.run)},
          {"stacks", stacks_json(stack_completeness(profile, metric))},
          {"notes", profile.notes}};
}

void print_document(const Json& document, std::ostream& out) {
  // Only ASCII, so that no control character from a name reaches a terminal.
  out << document.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

}  // namespace

void print_functions_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const FunctionCosts costs = sorted_functions(profile, options);
  Json document = start_document(profile, options.metric, names_of(options.metric).unit);
  document["total"] = costs.whole.amount;
  document["samples"] = costs.whole.samples;
  Json& rows = document["functions"] = Json::array();
  for (const FunctionCost& row : costs.functions) {
    if (rows.size() == options.limit) break;
    const Function& function = profile.functions[row.function];
    rows.push_back(
        {{"name", function.name},
         {"self", row.self.amount},
         {"total", row.total.amount},
         {"self_samples", row.self.samples},
         {"total_samples", row.total.samples},
         {"file", function.file == kNone ? Json() : Json(profile.files[function.file])},
         {"line", function.line == 0 ? Json() : Json(function.line)},
         {"module",
          function.module == kNone ? Json() : Json(profile.modules[function.module].path)}});
  }
  print_document(document, out);
}

void print_threads_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const auto if_recorded = [&](std::uint64_t value) {
    return profile.run.switches ? Json(value) : Json();
  };
  Json document = start_document(profile, options.metric, names_of(Metric::wall).unit);
  Json& rows = document["threads"] = Json::array();
  for (const ThreadLife& life : thread_lives(profile, options.metric)) {
    if (rows.size() == options.limit) break;
    const Thread& thread = profile.threads[life.thread];
    const Process& process = profile.processes[thread.process];
    rows.push_back({{"name", thread.name},
                    {"tid", thread.tid},
                    {"process", process.name},
                    {"pid", process.pid},
                    {"start", to_microseconds(thread.start_ns)},
                    {"lifetime", life.lifetime},
                    {"running", life.running},
                    {"blocked", if_recorded(life.blocked)},
                    {"runnable", if_recorded(life.runnable)},
                    {"voluntary_switches", if_recorded(life.voluntary_switches)},
                    {"involuntary_switches", if_recorded(life.involuntary_switches)}});
  }
  print_document(document, out);
}

}  // namespace callsift
