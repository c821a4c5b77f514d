// Records a program at several thread counts, and says why more are not faster.
#include <fmt/format.h>

#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>

#include "model/joined.hpp"
#include "model/notes/make_note.hpp"
#include "model/scripts.hpp"
#include "model/text/printable.hpp"
#include "profiler/runs/experiments/experiments.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/runs/recording_child.hpp"

namespace callsift {
namespace {

using Words = std::vector<std::string>;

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
  const std::string seen = counted(first.threads_seen, "thread");
  if (with_threads(result.command, 1) == result.command) {
    throw std::runtime_error(
        fmt::format("the thread count did not change: the program had {} at every count, so it "
                    "ignores OMP_NUM_THREADS. Put {{threads}} where "
                    "its arguments take the number.",
                    seen));
  }
  result.notes.push_back(make_note("threads_unchanged", "", seen));
}

/// Fills in the verdict, and the commands that look further into it.
void add_verdict(ScaleResult& result) {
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

void fit_to_cpus(std::vector<unsigned>& threads, ScaleResult& result) {
  const auto listed =
      static_cast<double>((result.plan.cpus.empty() ? allowed_cpus() : result.plan.cpus).size());
  const double cpus = std::min(listed, cpu_quota().value_or(listed));
  if (threads.empty()) {
    const unsigned most = std::max(static_cast<unsigned>(cpus), 2U);
    for (unsigned count = 1; count < most; count *= 2) threads.push_back(count);
    threads.push_back(most);
  }
  if (threads.back() <= cpus) return;
  result.notes.push_back(
      make_note("few_cpus", threads.back(), cpus, note_if(cpus < listed, "by_cgroup")));
}

}  // namespace

void measure_scaling(ScaleResult& result, std::vector<unsigned> threads, Words record_flags,
                     Rounds::Announce announce) {
  fit_to_cpus(threads, result);
  const HeldSignals signals;
  const RecordingChild recorder(signals);
  record_flags.insert(record_flags.end(), {"--stacks", "--switches"});
  std::vector<std::vector<ThreadBudget>> budgets(threads.size());
  std::vector<ThreadBudget> first_round;
  Notes recording_notes;
  std::vector<Variant> variants;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const auto inspect = [&, i](RunOutcome& outcome, bool timed) {
      const Profile profile =
          fold_interpreters(recorder.take_recording(outcome, SampleDetail::each));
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
  const Series series = run_series(result.plan, variants, signals, std::move(announce));
  result.scaling = scaling_of(threads, budgets);
  const Notes notes =
      series_notes(result.plan, judge_recordings(series.conditions, recording_notes));
  result.notes = joined(result.notes, notes);
  add_verdict(result);
}

}  // namespace callsift
