// `callsift annotate`: a function's source, and its instructions, with the cost of each line.
#include <iostream>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/cli/flags/record_flags.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/report.hpp"

namespace callsift {

int run_annotate(const Words& words) {
  exit_quietly_on_closed_pipe();
  Query query;
  ViewOptions options;
  symbolizer::Options naming;
  bool with_instructions = false;
  const Syntax syntax{
      .command = "annotate",
      .operands = "FILE FUNCTION",
      .purpose = "Shows a function's source with the cost of each line.",
      .example = "callsift annotate run.callsift main --asm",
      .flags = joined(
          Flags{{"asm", "", "also show the instructions, in Intel syntax", sets(with_instructions)},
                full_names_flag(options),
                json_flag(options.form)},
          naming_flags(naming), query_flags(query))};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const Words& operands = arguments->operands;
  if (operands.size() != 2) arguments->refuse("name a recording and then one function");
  spell_selection(*arguments, query);

  const Profile profile = load_profile(operands[0], query);
  options.metric = metric_in(profile, query);
  std::optional<Progress> progress(std::in_place, "Annotating");
  const Listings found =
      list_functions(profile, options.metric, operands[1], with_instructions, naming);
  progress.reset();
  show(profile, found, options, std::cout);
  return 0;
}

}  // namespace callsift
