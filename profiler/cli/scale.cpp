// `callsift scale`: records a program at several thread counts, and says why more are not faster.
#include <iostream>
#include <set>

#include "profiler/cli/flags/series_flags.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/runs/recording_child.hpp"

namespace callsift {

int run_scale(const Words& words) {
  ScaleResult result{.plan = {.runs = 6}};
  OutputForm form = OutputForm::text;
  std::uint32_t frequency_hz = 0;
  std::optional<std::string> page;
  std::set<unsigned> threads;
  const auto take_threads = [&](const std::string& list) {
    for (const std::string& count : split_at_commas(list)) {
      threads.insert(static_cast<unsigned>(parse_in(kSomeCount, "threads", count)));
    }
  };
  const Flags own = {
      {"threads", "LIST", "the thread counts; the default is 1,2,4... up to the CPUs",
       with_last(take_threads)},
      {"output,o", "FILE", "also write a web page that plots the speed-up", into(page)},
      frequency_flag(frequency_hz)};
  const Syntax syntax{
      .command = "scale",
      .operands = "-- PROGRAM [ARGS...]",
      .purpose =
          "Measures the speed-up from more threads, and what the rest is lost to. Each run\n"
          "has its count in OMP_NUM_THREADS, and in place of {threads} in the arguments.",
      .example = "callsift scale --threads 1,2,4 -o scale.html -- ./solver -j {threads}",
      .flags = joined(own, series_flags(result.plan, form)),
      .stop_at_operand = true};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  result.command = chosen_program(*arguments);
  if (threads.size() == 1) arguments->refuse("--threads needs two counts to compare, such as 1,4");
  if (page) const StagedFile trial(*page);  // fails now, rather than after all the runs
  require_enterable(result.command.front());
  const Words record_flags = flags_for_record(frequency_hz, result.plan.cpus);

  run_or_exit([&] {
    measure_scaling(result, {threads.begin(), threads.end()}, record_flags, progress_line());
  });
  show(result, form, std::cout);
  if (page) write_file(*page, [&](std::ostream& out) { print_html(result, out); });
  return 0;
}

}  // namespace callsift
