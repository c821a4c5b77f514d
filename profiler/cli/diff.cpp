// `callsift diff`: what changed between two runs or two sets of runs, and a gate on regressions.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/comparison/evidence.hpp"
#include "profiler/analysis/comparison/function_matching.hpp"
#include "profiler/analysis/comparison/measurements.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/comparison/delivery.hpp"
#include "profiler/cli/narrowing.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/output/terminal.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {
namespace {

Syntax diff_syntax() {
  return {
      .command = "diff",
      .operands = "BEFORE AFTER",
      .purpose =
          "Shows what changed between two profiles, and which changes are more than\n"
          "noise. Ends with status 2 for an error. With --fail-above it ends with 1 for a\n"
          "regression, and refuses runs that crashed and files that are cut short.",
      .example = "callsift diff old.callsift new.callsift --fail-above 5%",
      .flags = with_profile_flags(with_delivery_flags(
          {{"before", "FILE...", "runs before the change, in place of BEFORE"},
           {"after", "FILE...", "runs after it; several give the variation between runs"},
           {"normalize", "", "compare shares of each run's whole, and not costs"},
           {"as-measured", "", "do not correct for a CPU whose speed differed between the runs"},
           {"fail-above", "PERCENT",
            "fail if a cost grew significantly, and by more than this share of the old whole"},
           strict_flag(),
           {"period", "N", "one sample is N of a folded or callgrind file's units; 1 by default"}},
          limit_flag()))};
}

/// The files that follow --before and --after reach the parser as operands, which have no place
/// among the flags. So each is first given a flag of its own.
std::vector<std::string> with_a_flag_for_each_file(const std::vector<std::string>& words) {
  std::vector<std::string> spelled;
  std::string side;
  for (const std::string& word : words) {
    if (word.starts_with('-')) {
      side = word.substr(0, word.find('='));
      if (side != "--before" && side != "--after") side.clear();
    } else if (!side.empty() && spelled.back() != side) {
      spelled.push_back(side);
    }
    spelled.push_back(word);
  }
  return spelled;
}

void choose_files(const Arguments& arguments, ComparisonResult& result) {
  for (const auto& [flag, value] : arguments.flags) {
    if (flag == "before") result.before_files.push_back(value);
    if (flag == "after") result.after_files.push_back(value);
  }
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.size() == 2 && !arguments.has("before") && !arguments.has("after")) {
    result.before_files = {operands[0]};
    result.after_files = {operands[1]};
  } else if (!operands.empty() || !arguments.has("before") || !arguments.has("after")) {
    throw_usage_error("diff", "name two files, or any number after each of --before and --after");
  }
}

std::optional<double> chosen_period(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.value("period");
  if (!given) return std::nullopt;
  double period = 0;
  const char* end = std::from_chars(given->data(), given->data() + given->size(), period).ptr;
  if (*end != '\0' || !(period >= 1e-6 && period < 1e18)) {
    throw_usage_error("diff", fmt::format("--period takes a positive number, not '{}'", *given));
  }
  return period;
}

void check_page(const std::string& page, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code missing; std::filesystem::equivalent(input, page, missing)) {
      throw std::runtime_error(fmt::format("'{}' is an input. Choose another name with -o.", page));
    }
  }
}

void check_comparable(const std::vector<Profile>& profiles, const std::vector<std::string>& files,
                      const Comparison& comparison) {
  const auto unit_of = [&](const Profile& one) { return names_of(one, comparison.metric).unit; };
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    if (unit_of(profiles[index]) != unit_of(profiles[0])) {
      throw std::runtime_error(fmt::format(
          "'{}' is in {} and '{}' in {}. Compare files of one kind, or export one as the other.",
          files[0], unit_of(profiles[0]), files[index], unit_of(profiles[index])));
    }
    if (comparison.normalize && tree_costs(profiles[index], comparison.metric).whole.amount == 0) {
      throw std::runtime_error(
          fmt::format("'{}' has no cost, and so no shares. Leave --normalize out.", files[index]));
    }
  }
  if (comparison.period && !profiles[0].import) {
    throw_usage_error("diff",
                      "--period is for folded and callgrind files: a recording knows its own");
  }
}

/// Each kind of note once, as the first file that has it words it.
std::vector<std::string> notes_of_files(const std::vector<Profile>& profiles,
                                        const std::vector<std::string>& files) {
  std::map<std::string, std::set<std::size_t>> holders;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    for (const std::string& note : wording_of(profiles[index].notes)) {
      holders[likeness_of(note_from_sentence(note))].insert(index);
    }
  }
  std::vector<std::string> notes;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    for (const std::string& note : wording_of(profiles[index].notes)) {
      const std::set<std::size_t>& alike = holders[likeness_of(note_from_sentence(note))];
      if (*alike.begin() != index) continue;
      const auto has_it = [&](const Profile& one) {
        return std::ranges::count(wording_of(one.notes), note) != 0;
      };
      const std::string more =
          alike.size() > 1 ? fmt::format(", and {} more alike", alike.size() - 1) : "";
      notes.push_back(std::ranges::all_of(profiles, has_it)
                          ? note
                          : fmt::format("{}{}: {}", files[index], more, note));
    }
  }
  return notes;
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

std::vector<std::string> notes_on(const std::vector<Profile>& profiles,
                                  const std::vector<std::string>& files,
                                  const ComparisonResult& result) {
  const Comparison& comparison = result.comparison;
  std::vector<std::string> notes = notes_of_files(profiles, files);
  if (comparison.speed) {
    notes.insert(
        notes.begin(),
        fmt::format(
            "The CPU itself was up to {:.2f} times slower in one run than in another, as when it "
            "shares its core. Costs are as measured, and changes are at equal speed; --as-measured "
            "leaves that out.",
            comparison.speed->range));
  }
  if (may_be_drift(comparison, result.difference.whole)) {
    notes.emplace_back(
        "One side was recorded after the other, so the machine may have changed in between. "
        "Record them in turns, as `callsift compare` does.");
  }
  const Profile& first = profiles.front();
  if (first.import && !comparison.period && first.run.frequency_hz == 0) {
    notes.emplace_back(
        "Each unit is taken for one sample. If a sample weighs more, give --period.");
  }
  const auto has_stacks = [](const Profile& one) { return one.run.stacks; };
  if (std::ranges::any_of(profiles, has_stacks) && !std::ranges::all_of(profiles, has_stacks)) {
    notes.emplace_back("Only some runs were recorded with stacks, so totals are not comparable.");
  }
  return notes;
}

Evidence evidence_of(const std::vector<Profile>& profiles, const std::vector<std::string>& files) {
  std::vector<NamedRun> runs;
  runs.reserve(files.size());
  for (const std::string& file : files) runs.push_back({profiles[runs.size()], '\'' + file + '\''});
  return examine(runs);
}

/// Throws under a gate if it is flawed.
std::vector<std::string> notes_on(const Evidence& evidence, const Gate& gate) {
  constexpr std::size_t kMostFlaws = 3;
  const auto flaws = wording_of(evidence.flaws);
  if (!gate.is_on || flaws.empty()) return joined(flaws, wording_of(evidence.warnings));
  const std::size_t shown = std::min(flaws.size(), kMostFlaws);
  throw std::runtime_error(
      fmt::format("no verdict from these runs. {}{}", fmt::join(std::span(flaws).first(shown), " "),
                  shown < flaws.size() ? fmt::format(" And {} more.", flaws.size() - shown) : ""));
}

}  // namespace

int run_diff(const std::vector<std::string>& words) {
  exit_quietly_on_closed_pipe();
  const Syntax syntax = diff_syntax();
  const auto arguments = parse_arguments(syntax, with_a_flag_for_each_file(words));
  if (!arguments) return 0;
  const Delivery delivery = chosen_delivery(syntax, *arguments);
  ComparisonResult result{.options = delivery.options, .gate = chosen_gate(syntax, *arguments)};
  Comparison& comparison = result.comparison = {.metric = delivery.options.metric,
                                                .normalize = arguments->has("normalize"),
                                                .period = chosen_period(*arguments),
                                                .threshold = result.gate.threshold,
                                                .is_selection = selects(*arguments)};
  choose_files(*arguments, result);
  const std::vector<std::string> files = joined(result.before_files, result.after_files);
  if (delivery.page) check_page(*delivery.page, files);

  std::vector<Profile> profiles;
  profiles.reserve(files.size());
  for (const std::string& file : files) profiles.push_back(load_whole_profile(file, *arguments));
  std::optional<Progress> progress(std::in_place, "Comparing");
  Evidence evidence = evidence_of(profiles, files);
  for (Profile& profile : profiles) profile = narrow(std::move(profile), *arguments);
  check_comparable(profiles, files, comparison);
  match_functions(profiles);
  comparison.before = std::span(profiles).first(result.before_files.size());
  comparison.after = std::span(profiles).last(result.after_files.size());
  allow_for_metric(profiles.front(), comparison.metric, comparison.design);
  if (comparison.metric == Metric::cpu && !comparison.normalize && !arguments->has("as-measured")) {
    comparison.speed = speed_correction(comparison.before, comparison.after);
  }
  result.difference = compare(comparison);
  // A misspelt or renamed function would turn the gate off.
  if (comparison.is_selection && result.difference.whole.after == 0) {
    evidence.flaws.push_back(note_from_sentence(
        "The selection leaves no samples in the runs after. Check its names against `report`."));
  }
  result.notes = joined(notes_on(evidence, result.gate), notes_on(profiles, files, result));
  progress.reset();
  return deliver(result, delivery);
}

}  // namespace callsift
