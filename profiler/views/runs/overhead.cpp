// Prints the result of `callsift overhead` for people.
#include <fmt/format.h>

#include <cmath>
#include <ostream>

#include "model/text/quantities.hpp"
#include "profiler/cli/overhead_result.hpp"
#include "profiler/views/output/text_table.hpp"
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

}  // namespace

void print_text(const OverheadResult& result, std::ostream& out) {
  const ProfilingCost& cost = result.cost;
  print_command(result.command, out);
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

}  // namespace callsift
