#include "profiler/analysis/comparison/outcome.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "model/joined.hpp"
#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/comparison/evidence.hpp"
#include "profiler/analysis/comparison/function_matching.hpp"
#include "profiler/analysis/comparison/measurements.hpp"

namespace callsift {
namespace {

using Files = std::vector<std::string>;

void check_comparable(const std::vector<Profile>& profiles, const Files& files, const Query& query,
                      const Comparison& comparison) {
  const auto unit_of = [&](const Profile& one) { return metric_in(one, query).unit; };
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    if (unit_of(profiles[index]) != unit_of(profiles[0])) {
      throw std::runtime_error(fmt::format(
          "'{}' is in {} and '{}' in {}. Compare files of one kind, or export one as the other.",
          files[0], unit_of(profiles[0]).word, files[index], unit_of(profiles[index]).word));
    }
    if (comparison.normalize && tree_costs(profiles[index], comparison.metric).whole.amount == 0) {
      throw std::runtime_error(
          fmt::format("'{}' has no cost, and so no shares. Leave --normalize out.", files[index]));
    }
  }
  if (comparison.period && !profiles[0].import) {
    throw std::runtime_error(
        "--period is for folded and callgrind files: a recording knows its own. See `callsift diff "
        "--help`.");
  }
}

/// Runs that were made in two batches cannot show how the machine drifted between those.
bool may_be_drift(const Comparison& comparison, const Change& whole) {
  const auto start_of = [](const Profile& one) { return one.run.started_unix_ns; };
  const auto last = [&](std::span<const Profile> runs) {
    return start_of(*std::ranges::max_element(runs, {}, start_of));
  };
  const auto first = [&](std::span<const Profile> runs) {
    return start_of(*std::ranges::min_element(runs, {}, start_of));
  };
  const bool is_small = whole.growth < 3 * comparison.design.variation * whole.before;
  return whole.verdict == Verdict::slower && is_small &&
         (last(comparison.before) < first(comparison.after) ||
          last(comparison.after) < first(comparison.before));
}

/// Each kind of note once, as the first file that has it words it.
Notes notes_of_files(const std::vector<Profile>& profiles, const Files& files) {
  std::map<std::string, std::set<std::size_t>> holders;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    for (const Note& note : profiles[index].notes) holders[likeness_of(note)].insert(index);
  }
  Notes notes;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    for (const Note& note : profiles[index].notes) {
      const std::set<std::size_t>& alike = holders[likeness_of(note)];
      if (*alike.begin() != index) continue;
      const auto has_it = [&](const Profile& one) {
        return std::ranges::count(wording_of(one.notes), wording_of(note)) != 0;
      };
      notes.push_back(std::ranges::all_of(profiles, has_it) ? note
                      : alike.size() == 1
                          ? make_note("in_file", files[index], note)
                          : make_note("in_files", files[index], alike.size() - 1, note));
    }
  }
  return notes;
}

Notes notes_on(const Outcome& outcome, const Files& files) {
  const Comparison& comparison = outcome.comparison;
  const std::vector<Profile>& profiles = outcome.profiles;
  Notes notes = notes_of_files(profiles, files);
  if (comparison.speed) {
    notes.insert(notes.begin(), make_note("cpu_speed_differed", comparison.speed->range));
  }
  if (may_be_drift(comparison, outcome.difference.whole)) {
    notes.push_back(make_note("recorded_apart"));
  }
  if (profiles[0].import && !comparison.period && profiles[0].run.frequency_hz == 0) {
    notes.push_back(make_note("period_assumed"));
  }
  const auto has_stacks = [](const Profile& one) { return one.run.stacks; };
  if (std::ranges::any_of(profiles, has_stacks) && !std::ranges::all_of(profiles, has_stacks)) {
    notes.push_back(make_note("stacks_differ"));
  }
  return notes;
}

Evidence evidence_of(const std::vector<Profile>& profiles, const Files& files) {
  std::vector<NamedRun> runs;
  runs.reserve(files.size());
  for (const std::string& file : files) runs.push_back({profiles[runs.size()], '\'' + file + '\''});
  return examine(runs);
}

[[noreturn]] void refuse_verdict(std::span<const Note> flaws) {
  constexpr std::size_t kMostFlaws = 3;
  const std::size_t shown = std::min(flaws.size(), kMostFlaws);
  throw std::runtime_error(fmt::format(
      "no verdict from these runs. {}{}", fmt::join(wording_of(flaws.first(shown)), " "),
      shown < flaws.size() ? fmt::format(" And {} more.", flaws.size() - shown) : ""));
}

}  // namespace

std::pair<const Change*, const FunctionChange*> Outcome::decisive() const {
  std::pair<const Change*, const FunctionChange*> worst = {&difference.whole, nullptr};
  if (judges_wholes) {
    if (difference.wall->gravity() > difference.whole.gravity()) worst.first = &*difference.wall;
    return worst;
  }
  // A function can fail the gate. It need not be cleared to pass, unless shares are all there is.
  const Verdict least = comparison.normalize ? Verdict::cannot_tell : Verdict::slower;
  for (const auto cost : {&FunctionChange::self, &FunctionChange::total}) {
    for (const FunctionChange& row : difference.functions) {
      const Change& change = row.*cost;
      // A self cost says more than the whole does.
      const bool says_more = cost == &FunctionChange::self && worst.second == nullptr;
      if (change.verdict >= least && (says_more || change.gravity() > worst.first->gravity())) {
        worst = {&change, &row};
      }
    }
  }
  return worst;
}

Verdict Outcome::verdict() const {
  if (!has_runs()) return Verdict::cannot_tell;
  return std::max(decisive().first->verdict,
                  has_overrun ? Verdict::cannot_tell : Verdict::not_slower);
}

void diff_profiles(Outcome& outcome, const Query& query, bool corrects_speed) {
  std::vector<Profile>& profiles = outcome.profiles;
  const Files files = joined(outcome.files[0], outcome.files[1]);
  Comparison& comparison = outcome.comparison;
  comparison.metric = metric_in(profiles.front(), query);
  comparison.threshold = outcome.gate.threshold;
  comparison.is_selection = query.selects();

  Evidence evidence = evidence_of(profiles, files);
  for (Profile& profile : profiles) profile = narrow(std::move(profile), query);
  check_comparable(profiles, files, query, comparison);
  match_functions(profiles);
  comparison.before = std::span(profiles).first(outcome.files[0].size());
  comparison.after = std::span(profiles).last(outcome.files[1].size());
  allow_for_metric(profiles.front(), comparison.metric, comparison.design);
  const bool is_cpu = comparison.metric == cpu_time() || comparison.metric.is_part_of_cpu();
  if (is_cpu && !comparison.normalize && corrects_speed) {
    comparison.speed = speed_correction(comparison.before, comparison.after);
  }
  outcome.difference = compare(comparison);
  // A misspelt or renamed function would turn the gate off.
  if (comparison.is_selection && outcome.difference.whole.after == 0) {
    evidence.flaws.push_back(make_note("nothing_selected"));
  }
  if (outcome.gate.is_on && !evidence.flaws.empty()) refuse_verdict(evidence.flaws);
  outcome.notes = joined(evidence.flaws, evidence.warnings, notes_on(outcome, files));
}

}  // namespace callsift
