// `callsift stat`: times repeated runs of a program, alone or against another command.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/series_flags.hpp"
#include "profiler/cli/stat_result.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

constexpr unsigned kDefaultRuns = 10;
constexpr const char* kDefaultCounters = "cycles,instructions,branch-misses,cache-misses";

Syntax stat_syntax() {
  return {.command = "stat",
          .operands = "-- PROGRAM [ARGS...]",
          .purpose =
              "Times repeated runs of a program, and says what the slow ones had in common.\n"
              "The program's output is discarded.",
          .example = "callsift stat --runs 20 --against './solver-old big.dat' -- ./solver big.dat",
          .flags = with_form_flags(with_series_flags(
              {{"against", "COMMAND", "interleave runs of this command, and compare the two"},
               {"fail-above", "PERCENT",
                "end with status 1 if the program takes longer than --against by more than this; a "
                "run that fails then gives 2"},
               strict_flag(),
               {"counters", "LIST",
                "count these events; the default is cycles, instructions, branch-misses and "
                "cache-misses"}},
              kDefaultRuns)),
          .stop_at_operand = true};
}

std::vector<Measurement> wall_times(const std::vector<RunUsage>& runs) {
  std::vector<Measurement> times;
  times.reserve(runs.size());
  for (const RunUsage& run : runs) times.push_back({run.wall_s * 1e6});
  return times;
}

void print(const StatResult& result, OutputForm form) {
  switch (form) {
    case OutputForm::text:
      return print_text(result, std::cout);
    case OutputForm::json:
      return print_json(result, std::cout);
    case OutputForm::markdown:
      return print_markdown(result, std::cout);
    case OutputForm::csv:
      print_csv(result, std::cout);
      print_notes(result.notes, std::cerr);
  }
}

}  // namespace

int run_stat(const std::vector<std::string>& words) {
  const Syntax syntax = stat_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  StatResult result{.plan = chosen_plan(syntax, *arguments, kDefaultRuns),
                    .gate = chosen_gate(syntax, *arguments)};
  const OutputForm form = chosen_form(syntax, *arguments);
  if (result.gate.is_on && !arguments->has("against")) {
    throw_usage_error(syntax.command,
                      "--fail-above needs a command to compare with: add --against");
  }
  RunRequest request{.command = chosen_program(syntax, *arguments),
                     .cpus = result.plan.cpus,
                     .count_migrations = true,
                     .insists_on_counters = arguments->has("counters")};
  const std::string program = locate_program(request.command.front());
  std::vector<std::string_view> counters;
  for (const std::string& word :
       split_at_commas(arguments->value("counters").value_or(kDefaultCounters))) {
    request.counters.push_back(choose(kCounterEvents, "counters", word));
    counters.push_back(request.counters.back().word);
  }
  std::vector<Variant> variants = {{"", request}};
  if (const std::optional<std::string> line = arguments->value("against")) {
    request.command = command_from_line(syntax, "against", *line);
    variants.push_back({"the --against command", request});
  }

  const Series series = run_with_progress(result.plan, variants, HeldSignals(),
                                          result.gate.is_on ? kFailureStatus : kFailedRunStatus);
  for (std::size_t i = 0; i < variants.size(); ++i) {
    result.commands.push_back({variants[i].request.command, run_figures(series.runs[i], counters),
                               explain_slow_runs(series.runs[i], result.plan.warmup > 0)});
  }
  if (variants.size() > 1) {
    result.ratio = paired_ratio(each(series.runs[0], &RunUsage::wall_s),
                                each(series.runs[1], &RunUsage::wall_s));
  }
  result.notes = wording_of(judge_runs(series.conditions, program));
  if (!result.gate.is_on) {
    result.notes = series_notes(result.plan, result.notes);
  } else {
    result.wall = judge_whole(wall_times(series.runs[1]), wall_times(series.runs[0]),
                              {.paired = true}, result.gate.threshold);
  }
  print(result, form);
  return result.wall ? exit_status(result.gate, result.wall->verdict, form) : 0;
}

}  // namespace callsift
