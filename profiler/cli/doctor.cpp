// `callsift doctor`: tries what this machine allows, and whether a program can be entered and
// named, or a running process sampled.
#include <algorithm>
#include <iostream>
#include <limits>

#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/output_flags.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {

int run_doctor(const Words& words) {
  OutputForm form = OutputForm::text;
  std::optional<pid_t> pid;
  constexpr Range kProcessIds{.least = 1,
                              .most = std::numeric_limits<pid_t>::max(),
                              .refusal = "--{} takes one process ID, such as 1234, not '{}'.",
                              .is_whole = true};
  const Syntax syntax{
      .command = "doctor",
      .operands = "[PROGRAM]",
      .purpose =
          "Tries what this machine lets callsift do, and looks at whether PROGRAM can be\n"
          "profiled and named. It does not run PROGRAM, and changes no setting.\n"
          "With -p, says what `record -p` could see of that process, and which setting\n"
          "would allow the rest.",
      .example = "callsift doctor ./solver",
      .flags = {{"pid,p", "PID", "look at this running process instead", into(pid, kProcessIds)},
                json_flag(form, "print JSON")}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const Words& operands = arguments->operands;
  if (operands.size() > 1) arguments->refuse("name one program, without its arguments");
  if (pid && !operands.empty()) arguments->refuse("name a program or a process, not both");

  const std::vector<Check> checks =
      pid ? check_process(*pid)
          : check_all(operands.empty() ? std::nullopt
                                       : std::optional(locate_program(operands.front())));
  show(checks, form, std::cout);
  return std::ranges::count(checks, Health::failed, &Check::health) > 0 ? 1 : 0;
}

}  // namespace callsift
