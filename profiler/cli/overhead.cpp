// `callsift overhead`: runs a program bare and in each way of recording, and compares the times.
#include <iostream>

#include "profiler/cli/flags/series_flags.hpp"
#include "profiler/runs/recording_child.hpp"

namespace callsift {

int run_overhead(const Words& words) {
  OverheadResult result{.plan = {.runs = 6}};
  OutputForm form = OutputForm::text;
  std::uint32_t frequency_hz = 0;
  const Syntax syntax{
      .command = "overhead",
      .operands = "-- PROGRAM [ARGS...]",
      .purpose =
          "Measures what profiling costs a program: samples alone, with stacks, with\n"
          "switches, and with both. The program's output is discarded.",
      .example = "callsift overhead --runs 10 --input big.dat -- ./solver",
      .flags = joined(Flags{frequency_flag(frequency_hz)}, series_flags(result.plan, form)),
      .stop_at_operand = true};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  result.command = chosen_program(*arguments);
  require_enterable(result.command.front());
  const Words record_flags = flags_for_record(frequency_hz, result.plan.cpus);

  run_or_exit([&] { measure_overhead(result, record_flags, progress_line()); });
  show(result, form, std::cout);
  return 0;
}

}  // namespace callsift
