// `callsift diff`: what changed between two runs or two sets of runs, and a gate on regressions.
#include <fmt/format.h>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/views/output/progress.hpp"

namespace callsift {
namespace {

/// The files that follow --before and --after reach the parser as operands, which have no place
/// among the flags. So each is first given a flag of its own.
Words with_a_flag_for_each_file(const Words& words) {
  Words spelled;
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

void check_page(const std::string& page, const Words& inputs) {
  for (const std::string& input : inputs) {
    if (std::error_code missing; std::filesystem::equivalent(input, page, missing)) {
      throw std::runtime_error(fmt::format("'{}' is an input. Choose another name with -o.", page));
    }
  }
}

}  // namespace

int run_diff(const Words& words) {
  exit_quietly_on_closed_pipe();
  Query query;
  ComparisonResult result;
  ComparisonOutput output;
  bool corrects_speed = true;
  auto& [before, after] = result.files;
  const Flags own = {
      {"before", "FILE...", "runs before the change, in place of BEFORE", into(before)},
      {"after", "FILE...", "runs after it; several give the variation between runs", into(after)},
      {"normalize", "", "compare shares of each run's whole, and not costs",
       sets(result.comparison.normalize)},
      {"as-measured", "", "do not correct for a CPU whose speed differed between the runs",
       sets(corrects_speed, false)},
      {"fail-above", "PERCENT",
       "fail if a cost grew significantly, and by more than this share of the old whole",
       into(result.gate)},
      strict_flag(result.gate),
      {"period", "N", "one sample is N of a folded or callgrind file's units; 1 by default",
       into(result.comparison.period,
            {Dimension::count, 1e-6, 1e18, "--{} takes a positive number, not '{}'."})}};
  const Syntax syntax{
      .command = "diff",
      .operands = "BEFORE AFTER",
      .purpose =
          "Shows what changed between two profiles, and which changes are more than\n"
          "noise. Ends with status 2 for an error. With --fail-above it ends with 1 for a\n"
          "regression, and refuses runs that crashed and files that are cut short.",
      .example = "callsift diff old.callsift new.callsift --fail-above 5%",
      .flags = joined(own, output.flags(), query_flags(query))};
  const std::optional<Arguments> arguments =
      parse_arguments(syntax, with_a_flag_for_each_file(words));
  if (!arguments) return 0;
  output.settle(*arguments, usual_limit(OutputForm::text));
  const Words& operands = arguments->operands;
  if (operands.size() == 2 && before.empty() && after.empty()) {
    result.files = {Words{operands[0]}, Words{operands[1]}};
  } else if (!operands.empty() || before.empty() || after.empty()) {
    arguments->refuse("name two files, or any number after each of --before and --after");
  }
  if (output.page) check_page(*output.page, joined(before, after));
  spell_selection(*arguments, query);

  for (const std::string& file : joined(before, after)) {
    result.profiles.push_back(load_whole_profile(file, query));
  }
  std::optional<Progress> progress(std::in_place, "Comparing");
  diff_profiles(result, query, corrects_speed);
  progress.reset();
  result.options = output.options;
  return output.deliver(result);
}

}  // namespace callsift
