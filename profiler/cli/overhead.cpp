// `callsift overhead`: runs a program bare and in each way of recording, and compares the times.
#include <iostream>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/overhead_result.hpp"
#include "profiler/cli/series_flags.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/runs/recording_child.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

constexpr unsigned kDefaultRuns = 6;

Syntax overhead_syntax() {
  return {.command = "overhead",
          .operands = "-- PROGRAM [ARGS...]",
          .purpose =
              "Measures what profiling costs a program: samples alone, with stacks, with\n"
              "switches, and with both. The program's output is discarded.",
          .example = "callsift overhead --runs 10 --input big.dat -- ./solver",
          .flags = with_series_flags({frequency_flag()}, kDefaultRuns),
          .stop_at_operand = true};
}

void measure(OverheadResult& result, const std::vector<std::string>& record_flags) {
  const HeldSignals signals;
  const RecordingChild recorder(signals);
  std::vector<std::vector<RecordingEffort>> efforts(kProfilingModes.size());
  Notes recording_notes;
  std::vector<Variant> variants;
  for (const ProfilingMode& mode : kProfilingModes) {
    Variant& variant = variants.emplace_back(Variant{"mode " + std::string(mode.name)});
    if (!mode.recorded) {
      variant.request = {.command = result.command, .cpus = result.plan.cpus};
      // A recording's duration starts before the fork.
      variant.inspect = [](RunOutcome& outcome, bool) { outcome.usage.wall_s += outcome.fork_s; };
      continue;
    }
    std::vector<std::string> flags = record_flags;
    flags.emplace_back(mode.stacks ? "--stacks" : "--no-stacks");
    flags.emplace_back(mode.switches ? "--switches" : "--no-switches");
    variant.request.command = recorder.command(flags, result.command);
    variant.inspect = [&, index = variants.size() - 1](RunOutcome& outcome, bool timed) {
      const Profile profile = recorder.take_recording(outcome, SampleDetail::merged);
      if (timed) efforts[index].push_back(effort_of(profile));
      result.frequency_hz = profile.run.frequency_hz;
      if (profile.run.stacks && profile.run.switches) recording_notes = profile.notes;
    };
  }
  const Series series = run_with_progress(result.plan, variants, signals);
  result.cost = profiling_cost(series.runs, efforts);
  result.notes =
      series_notes(result.plan, wording_of(judge_recordings(series.conditions, recording_notes)));
}

}  // namespace

int run_overhead(const std::vector<std::string>& words) {
  const Syntax syntax = overhead_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  OverheadResult result{chosen_plan(syntax, *arguments, kDefaultRuns),
                        chosen_program(syntax, *arguments)};
  require_enterable(result.command.front());
  measure(result, flags_for_record(*arguments));
  if (arguments->has("json")) {
    print_json(result, std::cout);
  } else {
    print_text(result, std::cout);
  }
  return 0;
}

}  // namespace callsift
