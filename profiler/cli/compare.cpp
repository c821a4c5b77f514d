// `callsift compare`: records two commands in turns, and says whether the second is slower.
#include <fmt/format.h>

#include "model/notes/make_note.hpp"
#include "profiler/cli/flags/query_flags.hpp"
#include "profiler/cli/flags/series_flags.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/recorder/sources/agent/clocks/kernel_trials.hpp"
#include "profiler/runs/recording_child.hpp"

namespace callsift {
namespace {

namespace fs = std::filesystem;

// More samples name the function sooner, and what they cost falls on both sides.
constexpr std::uint32_t kUsualHz = 1000;

/// An earlier comparison's recordings would be overwritten, or be mixed up with these.
void prepare_folder(const fs::path& folder) {
  if (std::error_code error; !fs::create_directories(folder, error) && error) {
    throw std::runtime_error(fmt::format("--keep: cannot make the folder '{}': {}. Choose another.",
                                         folder.string(), error.message()));
  }
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string side = file.stem().stem();
    if (file.extension() == ".callsift" && std::ranges::count(kSides, side) != 0) {
      throw std::runtime_error(fmt::format(
          "--keep: '{}' is there already. Remove it, or choose another folder.", file.string()));
    }
  }
  const StagedFile trial(folder / "before.callsift");
}

void complete_plan(const Arguments& arguments, std::uint32_t frequency_hz, TrialPlan& plan) {
  if (!arguments.has("before") || !arguments.has("after") || !arguments.operands.empty()) {
    arguments.refuse("give --before and --after one command each, in quotes");
  }
  if (plan.max_time && plan.max_time->count() == 0) arguments.refuse("--max-time must be above 0");
  for (const Words& command : plan.commands) {
    try {
      require_enterable(command.front());
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("{} `callsift stat --against COMMAND --fail-above 5%` can time any program.",
                      error.what()));
    }
  }
  if (frequency_hz == 0 && std::getenv("CALLSIFT_FREQUENCY") == nullptr &&
      kernel_trials().perf_clock.refusal.empty()) {
    frequency_hz = kUsualHz;
  }
  plan.record_flags = flags_for_record(frequency_hz, plan.series.cpus);
  if (!plan.metric.record_flag.empty()) plan.record_flags.push_back(plan.metric.record_flag);
  if (arguments.has("keep")) prepare_folder(plan.keep);
}

}  // namespace

int run_compare(const Words& words) {
  TrialPlan plan;
  ComparisonOutput output;
  std::optional<Metric> metric;
  std::uint32_t frequency_hz = 0;
  const Flags own = {
      {"before", "COMMAND", "the command before the change, in quotes",
       into_command(plan.commands[0], "before")},
      {"after", "COMMAND", "the command after it", into_command(plan.commands[1], "after")},
      {"fail-above", "PERCENT",
       "it is slower if the metric or the wall time grew by more than this; the default is 5%",
       into(plan.threshold, kPercentage)},
      {"max-time", "TIME",
       fmt::format("stop after this long, such as 30s; the default is about {} minutes",
                   kUsualTrialTime.count()),
       into(plan.max_time, kDuration)},
      metric_flag(metric),
      {"frequency,F", "HZ", "samples for each second of CPU time, 1 to 10000 (default: 1000)",
       into(frequency_hz, kRate)},
      {"keep", "FOLDER", "keep the recordings there, for `diff` and `report`", into(plan.keep)},
      {"runs", "N", "time N runs of each command, and not as many as a verdict takes",
       into(plan.series.runs, kSomeCount)}};
  const std::string limit_help = fmt::format(
      "show N functions, or all for 0; the default is {}, and all in JSON and CSV", kBriefRows);
  const Syntax syntax{
      .command = "compare",
      .operands = "--before COMMAND --after COMMAND",
      .purpose =
          "Records two commands in turns until it is clear whether the second is slower,\n"
          "and shows the functions that account for the change. Ends with status 0 for\n"
          "not slower, 1 for slower, 2 for an error, and 3 if it cannot tell.",
      .example = "callsift compare --before './old big.dat' --after './new big.dat'",
      .flags = joined(own, each_run_flags(plan.series), output.flags(limit_help))};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  output.settle(*arguments, kBriefRows);
  plan.metric = metric.value_or(cpu_time());
  complete_plan(*arguments, frequency_hz, plan);

  Trial trial = run_trial(plan, progress_line());
  plan.series.runs = static_cast<unsigned>(trial.rounds);
  const TrialEnd end = trial.end;
  ComparisonResult result{outcome_of(std::move(trial), plan), output.options, plan, end};
  if (output.page && !result.has_runs()) {
    result.notes.push_back(
        make_note("no_page", note_if(fs::exists(*output.page), "earlier_page", *output.page)));
  }
  return output.deliver(result);
}

}  // namespace callsift
