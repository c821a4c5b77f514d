// The view of `callsift overhead`.
#include <fmt/format.h>

#include <cmath>

#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

TextTable mode_table(const ProfilingCost& cost) {
  TextTable table{{{"Mode", ColumnKind::name},
                   {"Median"},
                   {"Ratio"},
                   {"95% interval"},
                   {"Samples", ColumnKind::aside},
                   {"Per sample"},
                   {"Recorder", ColumnKind::aside}}};
  for (const ModeCost& mode : cost.modes) {
    table.rows.push_back({std::string(mode.name), seconds_text(mode.wall_s.value),
                          ratio_text(mode.ratio.value),
                          mode.effort ? interval_text(mode.ratio, ratio_text) : "",
                          mode.effort ? count_text(std::llround(mode.effort->samples)) : "",
                          mode.handler_s_per_sample ? seconds_text(*mode.handler_s_per_sample) : "",
                          mode.effort ? seconds_text(mode.effort->recorder_s) : ""});
  }
  return table;
}

std::string change_text(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string addition_text(const Estimate& ratio) {
  if (!ratio.interval) return change_text(ratio.value);
  const bool is_noise = !ratio.surely_above(1) && !ratio.surely_below(1);
  return fmt::format("{} ({}{})", change_text(ratio.value), interval_text(ratio, change_text),
                     is_noise ? ", so perhaps nothing" : "");
}

void print_text(const OverheadResult& result, std::ostream& out) {
  const ProfilingCost& cost = result.cost;
  print_command(printable_command(result.command), out);
  print_paragraph(fmt::format("{} Sampled at {} Hz.", plan_text(result.plan, "mode"),
                              count_text(result.frequency_hz)),
                  out);
  out << '\n';
  print_table(mode_table(cost), terminal_of(out), out);
  out << '\n';
  print_paragraph(
      "Per sample: our time inside the program, which with switches includes timing its waits. "
      "Recorder: CPU time in a process of its own.",
      out);
  print_paragraph(fmt::format("Stacks add {}.", addition_text(cost.stacks_ratio)), out);
  print_paragraph(fmt::format("Switches then add {}.", addition_text(cost.switches_ratio)), out);
  print_paragraph(
      fmt::format("Bare, the program makes {} voluntary and {} involuntary switches a second.",
                  count_text(std::llround(cost.voluntary_switches_per_s)),
                  count_text(std::llround(cost.involuntary_switches_per_s))),
      out);
  print_notes(result.notes, out);
  out << '\n';
  print_paragraph("Verdict: " + cost.verdict, out);
}

void print_json(const OverheadResult& result, std::ostream& out) {
  const ProfilingCost& cost = result.cost;
  Json document = series_document(result.plan, result.notes);
  document["command"] = result.command;
  document["frequency_hz"] = result.frequency_hz;
  for (const ModeCost& mode : cost.modes) {
    Json object = {{"name", mode.name}};
    add_estimate(object, "median_s", mode.wall_s);
    object["times_s"] = mode.times_s;
    add_estimate(object, "ratio", mode.ratio);
    object["samples"] = mode.effort ? Json(mode.effort->samples) : Json();
    object["handler_s_per_sample"] = or_null(mode.handler_s_per_sample);
    object["recorder_s"] = mode.effort ? Json(mode.effort->recorder_s) : Json();
    document["modes"].push_back(std::move(object));
  }
  add_estimate(document, "stacks_ratio", cost.stacks_ratio);
  add_estimate(document, "switches_ratio", cost.switches_ratio);
  document["voluntary_switches_per_s"] = cost.voluntary_switches_per_s;
  document["involuntary_switches_per_s"] = cost.involuntary_switches_per_s;
  document["verdict"] = cost.verdict;
  print_document(document, out);
}

}  // namespace

void show(const OverheadResult& result, OutputForm form, std::ostream& out) {
  (form == OutputForm::json ? print_json : print_text)(result, out);
}

}  // namespace callsift
