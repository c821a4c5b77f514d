// `callsift scale`: records a program at several thread counts, and says why more are not faster.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <iostream>
#include <set>

#include "model/text/quantities.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/scale_result.hpp"
#include "profiler/cli/series_flags.hpp"
#include "profiler/cli/shell_word.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/runs/recording_child.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

using Words = std::vector<std::string>;

constexpr unsigned kDefaultRuns = 6;

Syntax scale_syntax() {
  return {.command = "scale",
          .operands = "-- PROGRAM [ARGS...]",
          .purpose =
              "Measures the speed-up from more threads, and what the rest is lost to. Each run\n"
              "has its count in OMP_NUM_THREADS, and in place of {threads} in the arguments.",
          .example = "callsift scale --threads 1,2,4 -o scale.html -- ./solver -j {threads}",
          .flags = with_series_flags(
              {{"threads", "LIST", "the thread counts; the default is 1,2,4... up to the CPUs"},
               {"output,o", "FILE", "also write a web page that plots the speed-up"},
               frequency_flag()},
              kDefaultRuns),
          .stop_at_operand = true};
}

std::vector<unsigned> chosen_threads(const Syntax& syntax, const Arguments& arguments,
                                     unsigned cpus) {
  std::set<unsigned> counts;
  if (const std::optional<std::string> list = arguments.value("threads")) {
    for (const std::string& count : split_at_commas(*list)) {
      counts.insert(parse_count(syntax, "threads", count, 1));
    }
  } else {
    for (unsigned count = 1; count < cpus; count *= 2) counts.insert(count);
    counts.insert({1, std::max(cpus, 2U)});
  }
  if (counts.size() < 2) {
    throw_usage_error(syntax.command, "--threads needs two counts to compare, such as 1,4");
  }
  return {counts.begin(), counts.end()};
}

Words with_threads(Words command, unsigned threads) {
  for (std::string& word : command) boost::replace_all(word, "{threads}", std::to_string(threads));
  return command;
}

/// Unlike a file's name, an argument keeps a leading dash.
std::string shell_line(const Words& command) {
  Words words;
  for (const std::string& word : command) {
    const std::size_t dashes = std::min(word.find_first_not_of('-'), word.size());
    words.push_back(word.empty() ? "''" : word.substr(0, dashes) + shell_word(word.substr(dashes)));
  }
  return fmt::to_string(fmt::join(words, " "));
}

/// `round` has one run at each count.
void check_thread_counts(const std::vector<ThreadBudget>& round, ScaleResult& result) {
  const ThreadBudget& first = round.front();
  const auto differs = [&](const ThreadBudget& run) {
    return run.threads_seen != first.threads_seen || run.threads_at_once != first.threads_at_once;
  };
  if (std::ranges::any_of(round, differs)) return;
  const std::string fact =
      fmt::format("the program had {} at every count", counted(first.threads_seen, "thread"));
  if (with_threads(result.command, 1) == result.command) {
    throw std::runtime_error(fmt::format(
        "the thread count did not change: {}, so it ignores OMP_NUM_THREADS. Put {{threads}} where "
        "its arguments take the number.",
        fact));
  }
  result.notes.push_back(fmt::format(
      "The thread count did not change: {}. Check that {{threads}} is in the right place.", fact));
}

void measure(ScaleResult& result, const std::vector<unsigned>& threads, Words record_flags) {
  const HeldSignals signals;
  const RecordingChild recorder(signals);
  record_flags.insert(record_flags.end(), {"--stacks", "--switches"});
  std::vector<std::vector<ThreadBudget>> budgets(threads.size());
  std::vector<ThreadBudget> first_round;
  Notes recording_notes;
  std::vector<Variant> variants;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const auto inspect = [&, i](RunOutcome& outcome, bool timed) {
      const Profile profile = recorder.take_recording(outcome, SampleDetail::each);
      ThreadBudget budget = thread_budget(profile, threads[i]);
      if (first_round.size() < threads.size()) {
        first_round.push_back(budget);
        if (first_round.size() == threads.size()) check_thread_counts(first_round, result);
      }
      if (timed) budgets[i].push_back(std::move(budget));
      if (i + 1 == threads.size()) recording_notes = profile.notes;
    };
    variants.push_back(
        {"with " + counted(threads[i], "thread"),
         {.command = recorder.command(record_flags, with_threads(result.command, threads[i])),
          .environment = {{"OMP_NUM_THREADS", std::to_string(threads[i])}}},
         inspect});
  }
  const Series series = run_with_progress(result.plan, variants, signals);
  result.scaling = scaling_of(threads, budgets);
  const Words notes =
      series_notes(result.plan, wording_of(judge_recordings(series.conditions, recording_notes)));
  result.notes.insert(result.notes.end(), notes.begin(), notes.end());
}

/// Fills in the verdict, and the commands that look further into it.
void conclude(ScaleResult& result) {
  const ScalePoint& last = result.scaling.points.back();
  const LossCause* cause = result.scaling.cause;
  if (cause == nullptr) {
    result.verdict = fmt::format("The program scales well up to {} threads.", last.threads);
    return;
  }
  result.verdict =
      fmt::format("With {} threads, most is lost to {}.", last.threads, cause->description);
  if (cause->part == &TimeSplit::cpu_wait) {
    result.verdict += " Use fewer threads, or stop what else is running.";
    if (result.scaling.own_cause != nullptr) {
      cause = result.scaling.own_cause;
      result.verdict += fmt::format(" Of the rest, most is lost to {}.", cause->description);
    }
  }
  std::string flag = "--switches";
  std::string view = "--by thread";
  if (cause->part == &TimeSplit::cpu) {
    result.verdict +=
        " Look for cache lines that threads share; memory bandwidth and two threads "
        "on one core do this too.";
    flag = view = "--sharing";
  } else if (cause->part == &TimeSplit::locks) {
    view = "--locks";
  }
  const std::string redirection =
      result.plan.input == SeriesPlan().input ? "" : " <" + shell_word(result.plan.input);
  const std::string cpus =
      result.plan.cpus.empty() ? "" : " --cpu " + cpu_list_text(result.plan.cpus);
  result.next_commands = {
      fmt::format("OMP_NUM_THREADS={} callsift record {}{} -o scale -- {}{}", last.threads, flag,
                  cpus, shell_line(with_threads(result.command, last.threads)), redirection),
      fmt::format("callsift report {} scale.callsift", view)};
}

}  // namespace

int run_scale(const std::vector<std::string>& words) {
  const Syntax syntax = scale_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  ScaleResult result{chosen_plan(syntax, *arguments, kDefaultRuns),
                     chosen_program(syntax, *arguments)};
  const auto listed =
      static_cast<double>((result.plan.cpus.empty() ? allowed_cpus() : result.plan.cpus).size());
  const double cpus = std::min(listed, cpu_quota().value_or(listed));
  const std::vector<unsigned> threads =
      chosen_threads(syntax, *arguments, static_cast<unsigned>(cpus));
  if (threads.back() > cpus) {
    result.notes.push_back(
        fmt::format("There are more threads ({}) than CPUs ({:.3g}{}), so they must take turns.",
                    threads.back(), cpus, cpus < listed ? ", by the cgroup's limit" : ""));
  }
  const std::optional<std::string> page = arguments->value("output");
  if (page) const StagedFile trial(*page);  // fails now, rather than after all the runs
  require_enterable(result.command.front());

  measure(result, threads, flags_for_record(*arguments));
  conclude(result);
  if (arguments->has("json")) {
    print_json(result, std::cout);
  } else {
    print_text(result, std::cout);
  }
  if (page) write_file(*page, [&](std::ostream& out) { print_html(result, out); });
  return 0;
}

}  // namespace callsift
