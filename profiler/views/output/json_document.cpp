#include "profiler/views/output/json_document.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ostream>

#include "model/signals.hpp"
#include "profiler/analysis/costs/completeness.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"
#include "profiler/views/report/run_facts.hpp"

namespace callsift {
namespace {

Json machine_json(const Machine& machine) {
  return {{"host", machine.host},
          {"processor", machine.processor},
          {"kernel", machine.kernel},
          {"cpus", machine.cpus}};
}

Json run_json(const Run& run) {
  return {{"command", run.command},
          {"duration", to_microseconds(run.duration_ns)},
          {"frequency_hz", run.frequency_hz},
          {"stacks", run.stacks},
          {"switches", run.switches},
          {"exit_status", run.exit_status ? Json(*run.exit_status) : Json()},
          {"signal", run.signal != 0 ? Json(signal_name(run.signal)) : Json()},
          {"finished", run.finished},
          {"partial", run.partial},
          {"machine", run.machine ? machine_json(*run.machine) : Json()},
          {"probe_cycles", run.probe_cycles != 0 ? Json(run.probe_cycles) : Json()},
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

Json error_json(const Cost& part, const Cost& whole) {
  const std::optional<double> error = share_error(part, whole);
  return error ? Json(std::round(*error * 1e6) / 1e6) : Json();
}

}  // namespace

Json start_document(const Profile& profile, Metric metric) {
  const MetricNames names = names_of(profile, metric);
  return {{"schema", kJsonSchema},
          {"unit", names.unit},
          {"metric", names.word},
          {"run", profile.import ? Json() : run_json(profile.run)},
          {"stacks", stacks_json(stack_completeness(profile, metric))},
          {"notes", wording_of(profile.notes)}};
}

void print_document(const Json& document, std::ostream& out) {
  // Only ASCII, so that no control character from a name reaches a terminal.
  out << document.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

Json costs_json(const Cost& self, const Cost& total, const Cost& whole) {
  return {{"self", self.amount},
          {"total", total.amount},
          {"self_samples", self.samples},
          {"total_samples", total.samples},
          {"self_error", error_json(self, whole)},
          {"total_error", error_json(total, whole)}};
}

Json frame_json(const Profile& profile, const SourceFrame& frame) {
  return {{"name", profile.functions[frame.function].name},
          {"file", frame.file == kNone ? Json() : Json(profile.files[frame.file])},
          {"line", frame.line == 0 ? Json() : Json(frame.line)}};
}

Json function_json(const Profile& profile, const FunctionCost& row, const Cost& whole) {
  const Function& function = profile.functions[row.function];
  Json fields = {{"name", function.name}};
  fields.update(costs_json(row.self, row.total, whole));
  fields.update(frame_json(profile, {row.function, function.file, function.line}));
  fields["module"] =
      function.module == kNone ? Json() : Json(profile.modules[function.module].path);
  return fields;
}

}  // namespace callsift
