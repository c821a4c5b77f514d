// `callsift symbolize`.
#include <fmt/format.h>

#include <iostream>

#include "model/text/printable.hpp"
#include "profiler/binaries/symbolize_again.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/record_flags.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/views/report/report.hpp"

namespace callsift {

int run_symbolize(const Words& words) {
  symbolizer::Options naming;
  const Syntax syntax{
      .command = "symbolize",
      .operands = "FILE",
      .purpose = "Names a recording's frames again, in place, once debug files have arrived.",
      .example = "callsift symbolize run.callsift --debug-dir ./debug",
      .flags = naming_flags(naming)};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const std::filesystem::path path = recording_operand(*arguments);
  Profile profile = symbolize_again(path, naming);
  note_if_unfinished(profile);
  const std::string exported =
      shell_word(std::filesystem::path(path).replace_extension(".callgrind"));
  print_summary(std::move(profile), {.verbose = true, .file = path},
                {"callsift report " + shell_word(path),
                 fmt::format("callsift export {} -o {}", shell_word(path), exported)},
                std::cerr);
  return 0;
}

}  // namespace callsift
