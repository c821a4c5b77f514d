// `callsift compare`: records two commands in turns, and says whether the second is slower.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/notes/make_note.hpp"
#include "profiler/analysis/comparison/function_matching.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/comparison/delivery.hpp"
#include "profiler/cli/series_flags.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/recorder/settings.hpp"
#include "profiler/recorder/sources/agent/kernel_trials.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/runs/recording_child.hpp"
#include "profiler/views/report/cells.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {
namespace fs = std::filesystem;

// More samples name the function sooner, and what they cost falls on both sides.
constexpr const char* kUsualRate = "--frequency=1000";

Syntax compare_syntax() {
  std::vector<Flag> flags = {
      {"before", "COMMAND", "the command before the change, in quotes"},
      {"after", "COMMAND", "the command after it"},
      {"fail-above", "PERCENT",
       "it is slower if the metric or the wall time grew by more than this; the default is 5%"},
      {"max-time", "TIME",
       fmt::format("stop after this long, such as 30s; the default is about {} minutes",
                   kUsualTrialTime.count())},
      {"metric", "NAME", "cpu (the default), blocked, runnable, wall or switches"},
      {"frequency,F", "HZ", "samples for each second of CPU time, 1 to 10000 (default: 1000)"},
      {"keep", "FOLDER", "keep the recordings there, for `diff` and `report`"},
      {"runs", "N", "time N runs of each command, and not as many as a verdict takes"}};
  for (Flag& flag : each_run_flags()) flags.push_back(std::move(flag));
  return {.command = "compare",
          .operands = "--before COMMAND --after COMMAND",
          .purpose =
              "Records two commands in turns until it is clear whether the second is slower,\n"
              "and shows the functions that account for the change. Ends with status 0 for\n"
              "not slower, 1 for slower, 2 for an error, and 3 if it cannot tell.",
          .example = "callsift compare --before './old big.dat' --after './new big.dat'",
          .flags = with_delivery_flags(
              std::move(flags),
              {"limit", "N",
               fmt::format("show N functions, or all for 0; the default is {}, and all in JSON "
                           "and CSV",
                           kBriefRows)})};
}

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

TrialPlan chosen_trial(const Syntax& syntax, const Arguments& arguments, Metric metric) {
  if (!arguments.has("before") || !arguments.has("after") || !arguments.operands.empty()) {
    throw_usage_error(syntax.command, "give --before and --after one command each, in quotes");
  }
  TrialPlan plan{.series = chosen_plan(syntax, arguments, 0),
                 .record_flags = flags_for_record(arguments),
                 .metric = metric,
                 .threshold = chosen_gate(syntax, arguments).threshold};
  for (std::size_t side = 0; side < kSides.size(); ++side) {
    std::vector<std::string>& command = plan.commands.at(side);
    command = command_from_line(syntax, kSides.at(side), *arguments.value(kSides.at(side)));
    try {
      require_enterable(command.front());
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("{} `callsift stat --against COMMAND --fail-above 5%` can time any program.",
                      error.what()));
    }
  }
  if (metric != Metric::cpu) plan.record_flags.emplace_back("--switches");
  if (!arguments.has("frequency") && std::getenv("CALLSIFT_FREQUENCY") == nullptr &&
      kernel_trials().perf_clock.refusal.empty()) {
    plan.record_flags.emplace_back(kUsualRate);
  }
  if (const auto time = arguments.value("max-time")) {
    plan.max_time = parse_duration("--max-time", *time);
    if (plan.max_time->count() == 0) throw_usage_error("compare", "--max-time must be above 0");
  }
  if (const auto folder = arguments.value("keep")) prepare_folder(plan.keep = *folder);
  return plan;
}

/// Every run would say the same with other figures, so each side's last speaks for them all.
std::vector<std::string> notes_on(const Trial& trial, Verdict verdict) {
  Notes said;
  std::set<std::string> kinds;
  for (std::size_t index = 0; index < trial.profiles.size(); ++index) {
    for (const Note& note : trial.profiles[index].notes) {
      const bool speaks = (index + 1) % trial.rounds == 0 && !is_of(note, "few_samples");
      if (speaks && kinds.insert(likeness_of(note)).second) said.push_back(note);
    }
  }
  std::vector<std::string> notes =
      wording_of(joined(trial.notes, judge_recordings(trial.conditions, said)));
  if (trial.overrun.has_value()) notes.insert(notes.begin(), wording_of(*trial.overrun));
  if (trial.end == TrialEnd::interrupt) {
    notes.insert(notes.begin(), "It was interrupted, and this is the verdict so far.");
  } else if (trial.end == TrialEnd::time) {
    notes.insert(notes.begin(), verdict == Verdict::cannot_tell
                                    ? "The time was up. Give it more with --max-time."
                                    : "The time was up, and this is the verdict so far.");
  }
  return notes;
}

/// First the function whose own cost moved furthest the way that the whole did.
void sort_by_account(Difference& difference) {
  const Change& whole = difference.whole;
  if (!whole.significant) return;
  std::ranges::stable_sort(difference.functions, std::greater(), [&](const FunctionChange& row) {
    return std::pair(row.self.growth / whole.growth, row.total.growth / whole.growth);
  });
}

Trial run_with_progress(const TrialPlan& plan) {
  ProgressLine progress;
  return run_trial(plan, [&](const SeriesStep& step) { progress.show(step); });
}

}  // namespace

int run_compare(const std::vector<std::string>& words) {
  const Syntax syntax = compare_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  Delivery delivery = chosen_delivery(syntax, *arguments);
  if (delivery.form == OutputForm::text && !arguments->has("limit")) {
    delivery.options.limit = kBriefRows;
  }
  TrialPlan plan = chosen_trial(syntax, *arguments, delivery.options.metric);
  Trial trial = run_with_progress(plan);

  match_functions(trial.profiles);
  plan.series.runs = static_cast<unsigned>(trial.rounds);
  const auto middle = trial.files.begin() + std::ssize(trial.files) / 2;
  ComparisonResult result{.options = delivery.options,
                          .gate = {plan.threshold, true, true},
                          .before_files = {trial.files.begin(), middle},
                          .after_files = {middle, trial.files.end()},
                          .comparison = {.before = std::span(trial.profiles).first(trial.rounds),
                                         .after = std::span(trial.profiles).last(trial.rounds),
                                         .metric = plan.metric,
                                         .threshold = plan.threshold,
                                         .design = trial.design},
                          .plan = plan,
                          .end = trial.end,
                          .has_overrun = trial.overrun.has_value()};
  if (result.has_runs()) result.difference = compare(result.comparison);
  sort_by_account(result.difference);
  result.notes = notes_on(trial, result.verdict());
  if (delivery.page && !result.has_runs()) {
    result.notes.push_back(fmt::format(
        "No page was written{}.",
        fs::exists(*delivery.page) ? fmt::format(": '{}' is an earlier one", *delivery.page) : ""));
  }
  return deliver(result, delivery);
}

}  // namespace callsift
