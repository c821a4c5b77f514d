// Judges the runs of a trial.
#include <set>

#include "model/joined.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/analysis/comparison/function_matching.hpp"
#include "profiler/runs/experiments/experiments.hpp"
#include "profiler/runs/measurement_verdict.hpp"

namespace callsift {
namespace {

/// Every run would say the same with other figures, so each side's last speaks for them all.
Notes notes_on(const Trial& trial, Verdict verdict) {
  Notes said;
  std::set<std::string> kinds;
  for (std::size_t index = 0; index < trial.profiles.size(); ++index) {
    for (const Note& note : trial.profiles[index].notes) {
      const bool speaks = (index + 1) % trial.rounds == 0 && !is_of(note, "few_samples");
      if (speaks && kinds.insert(likeness_of(note)).second) said.push_back(note);
    }
  }
  Notes first;
  if (trial.end == TrialEnd::interrupt) first.push_back(make_note("interrupted"));
  if (trial.end == TrialEnd::time) {
    first.push_back(verdict == Verdict::cannot_tell ? make_note("time_too_short")
                                                    : make_note("time_up"));
  }
  if (trial.overrun) first.push_back(*trial.overrun);
  return joined(first, trial.notes, judge_recordings(trial.conditions, said));
}

/// First the function whose own cost moved furthest the way that the whole did.
void sort_by_account(Difference& difference) {
  const Change& whole = difference.whole;
  if (!whole.significant) return;
  std::ranges::stable_sort(difference.functions, std::greater(), [&](const FunctionChange& row) {
    return std::pair(row.self.growth / whole.growth, row.total.growth / whole.growth);
  });
}

}  // namespace

Outcome outcome_of(Trial trial, const TrialPlan& plan) {
  match_functions(trial.profiles);
  const auto middle = trial.files.begin() + std::ssize(trial.files) / 2;
  Outcome outcome{
      .gate = {plan.threshold, true, true},
      .files = {std::vector(trial.files.begin(), middle), std::vector(middle, trial.files.end())},
      .comparison = {.before = std::span(trial.profiles).first(trial.rounds),
                     .after = std::span(trial.profiles).last(trial.rounds),
                     .metric = plan.metric,
                     .threshold = plan.threshold,
                     .design = trial.design},
      .judges_wholes = true,
      .has_overrun = trial.overrun.has_value()};
  if (outcome.has_runs()) outcome.difference = compare(outcome.comparison);
  sort_by_account(outcome.difference);
  outcome.notes = notes_on(trial, outcome.verdict());
  outcome.profiles = std::move(trial.profiles);
  return outcome;
}

}  // namespace callsift
