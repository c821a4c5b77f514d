#include "profiler/runs/series.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "model/notes/make_note.hpp"
#include "model/signals.hpp"
#include "profiler/analysis/intervals.hpp"

namespace callsift {
namespace {

void require_success(const RunOutcome& outcome, std::string_view who, std::string_view when) {
  const int status = outcome.wait_status;
  if (status == 0) return;
  const auto signal_text = [](int signal) {
    return fmt::format("signal {} ({})", signal, ::strsignal(signal));
  };
  std::string ending = WIFSIGNALED(status)
                           ? "was killed by " + signal_text(WTERMSIG(status))
                           : fmt::format("exited with status {}", WEXITSTATUS(status));
  if (const int signal = crash_in_status(WEXITSTATUS(status))) {
    ending += fmt::format(", which stands for {},", signal_text(signal));
  }
  const std::string& said = outcome.last_error_line;
  throw RunFailure(
      fmt::format("{} {} in {}{}. A failed run cannot be timed: run it alone to see why it fails.",
                  who, ending, when, said.empty() ? "" : fmt::format(", saying \"{}\"", said)));
}

std::string run_name(const SeriesPlan& plan, unsigned round, const Variant& variant) {
  const bool warms_up = round < plan.warmup;
  std::string name = warms_up ? fmt::format("warm-up run {} of {}", round + 1, plan.warmup)
                              : fmt::format("run {}", round + 1 - plan.warmup);
  if (!warms_up && plan.runs > 0) name += fmt::format(" of {}", plan.runs);
  return variant.name.empty() ? name : fmt::format("{}, {}", name, variant.name);
}

}  // namespace

Rounds::Rounds(const SeriesPlan& plan, const std::vector<Variant>& variants,
               const HeldSignals& signals, Announce announce)
    : plan_(plan),
      variants_(variants),
      signals_(signals),
      announce_(std::move(announce)),
      watch_(plan.cpus),
      runs_(variants.size()),
      counters_would_slow_(variants.size()) {}

void Rounds::run(std::size_t variant, const std::string& name, Deadline deadline) {
  if (!plan_.prepare.empty()) {
    require_success(
        run_once({.command = {"/bin/sh", "-c", plan_.prepare}, .deadline = deadline}, signals_),
        "the --prepare command", name);
  }
  RunRequest request = variants_[variant].request;
  request.input = plan_.input;
  request.look_for_emulator = done_ == 0;
  request.counters_would_slow = counters_would_slow_[variant];
  request.deadline = deadline;
  RunOutcome outcome = run_once(request, signals_);
  require_success(outcome, "the program", name);
  if (emulator_.empty()) emulator_ = outcome.emulator;
  const bool timed = done_ >= plan_.warmup;
  if (!timed) counters_would_slow_[variant] = outcome.usage.switches_too_often_to_count();
  if (variants_[variant].inspect) variants_[variant].inspect(outcome, timed);
  if (timed) runs_[variant].push_back(std::move(outcome.usage));
}

void Rounds::run_next(Deadline deadline) {
  std::vector<std::size_t> order(variants_.size());
  std::iota(order.begin(), order.end(), 0);
  // The first warm-up keeps the given order, so a program that always fails does so in its
  // plainest variant.
  if (done_ > 0 || plan_.warmup == 0) std::ranges::shuffle(order, random_);
  const std::size_t total = plan_.runs == 0 ? 0 : (plan_.warmup + plan_.runs) * order.size();
  for (std::size_t turn = 0; turn < order.size(); ++turn) {
    const std::string name = run_name(plan_, done_, variants_[order[turn]]);
    announce_({name, done_ * order.size() + turn, total});
    run(order[turn], name, deadline);
  }
  ++done_;
}

Series Rounds::series() const {
  Series series{runs_, watch_.conditions()};
  series.conditions.emulator = emulator_;
  for (const std::vector<RunUsage>& runs : runs_) {
    for (const RunUsage& run : runs) add_run(run, series.conditions);
  }
  return series;
}

Series run_series(const SeriesPlan& plan, const std::vector<Variant>& variants,
                  const HeldSignals& signals, Rounds::Announce announce) {
  Rounds rounds(plan, variants, signals, std::move(announce));
  while (rounds.timed() < plan.runs) rounds.run_next();
  return rounds.series();
}

Notes series_notes(const SeriesPlan& plan, Notes verdict) {
  if (plan.runs < kRunsForInterval) {
    verdict.push_back(make_note("few_runs", plan.runs, kRunsForInterval));
  }
  return verdict;
}

}  // namespace callsift
