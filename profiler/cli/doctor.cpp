// `callsift doctor`: tries what this machine allows, and whether a program can be entered and
// named.
#include <algorithm>
#include <iostream>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {

int run_doctor(const Words& words) {
  OutputForm form = OutputForm::text;
  const Syntax syntax{
      .command = "doctor",
      .operands = "[PROGRAM]",
      .purpose =
          "Tries what this machine lets callsift do, and looks at whether PROGRAM can be\n"
          "profiled and named. It does not run PROGRAM, and changes no setting.",
      .example = "callsift doctor ./solver",
      .flags = {json_flag(form, "print JSON")}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const Words& operands = arguments->operands;
  if (operands.size() > 1) arguments->refuse("name one program, without its arguments");

  const std::vector<Check> checks =
      check_all(operands.empty() ? std::nullopt : std::optional(locate_program(operands.front())));
  show(checks, form, std::cout);
  return std::ranges::count(checks, Health::failed, &Check::health) > 0 ? 1 : 0;
}

}  // namespace callsift
