// `callsift stat`: times repeated runs of a program, alone or against another command.
#include <iostream>

#include "profiler/cli/flags/series_flags.hpp"

namespace callsift {

int run_stat(const Words& words) {
  StatResult result{.plan = {.runs = 10}};
  OutputForm form = OutputForm::text;
  RunRequest request{.count_migrations = true};
  Words against;
  const auto count = [&](const std::string& list) {
    request.counters.clear();
    for (const std::string& word : split_at_commas(list)) {
      request.counters.push_back(
          kCounterEvents.at(choose(words_of(kCounterEvents), "counters", word)));
    }
  };
  count("cycles,instructions,branch-misses,cache-misses");
  const Flags own = {
      {"against", "COMMAND", "interleave runs of this command, and compare the two",
       into_command(against, "against")},
      {"fail-above", "PERCENT",
       "end with status 1 if the program takes longer than --against by more than this; a run that "
       "fails then gives 2",
       into(result.gate)},
      strict_flag(result.gate),
      {"counters", "LIST",
       "count these events; the default is cycles, instructions, branch-misses and cache-misses",
       with_last(count)}};
  const Syntax syntax{
      .command = "stat",
      .operands = "-- PROGRAM [ARGS...]",
      .purpose =
          "Times repeated runs of a program, and says what the slow ones had in common.\n"
          "The program's output is discarded.",
      .example = "callsift stat --runs 20 --against './solver-old big.dat' -- ./solver big.dat",
      .flags = joined(own, series_flags(result.plan, form), table_flags(form)),
      .stop_at_operand = true};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  check_output_flags(*arguments);
  if (result.gate.is_on && against.empty()) {
    arguments->refuse("--fail-above needs a command to compare with: add --against");
  }
  request.command = chosen_program(*arguments);
  request.cpus = result.plan.cpus;
  request.insists_on_counters = arguments->has("counters");

  run_or_exit([&] { time_runs(result, request, against, progress_line()); },
              result.gate.is_on ? kFailureStatus : 1);
  show(result, form, std::cout);
  return result.wall ? exit_status(result.gate, result.wall->verdict, form) : 0;
}

}  // namespace callsift
