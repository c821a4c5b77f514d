// `callsift symbolize`.
#include <fmt/format.h>

#include <iostream>

#include "profiler/binaries/symbolize_again.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/cli/record_flags.hpp"
#include "profiler/cli/shell_word.hpp"
#include "profiler/views/report/summary.hpp"

namespace callsift {

int run_symbolize(const std::vector<std::string>& words) {
  const Syntax syntax{
      .command = "symbolize",
      .operands = "FILE",
      .purpose = "Names a recording's frames again, in place, once debug files have arrived.",
      .example = "callsift symbolize run.callsift --debug-dir ./debug",
      .flags = naming_flags()};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const std::filesystem::path path = recording_operand(syntax, *arguments);
  Profile profile = symbolize_again(path, chosen_naming(*arguments));
  note_if_unfinished(profile);
  print_summary(profile, std::cerr);
  std::cerr << fmt::format("Next: callsift report {0}\n      callsift export {0} -o {1}\n",
                           shell_word(path),
                           shell_word(std::filesystem::path(path).replace_extension(".callgrind")));
  return 0;
}

}  // namespace callsift
