// `callsift control`.
#include "profiler/recorder/sources/agent/control.hpp"

#include <fmt/format.h>

#include <charconv>
#include <iostream>

#include "model/text/printable.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

int run_control(const Words& words) {
  const Syntax syntax{
      .command = "control",
      .operands = "PID start|stop",
      .purpose = "Starts or stops a recording. PID is the program's, or `callsift record`'s.",
      .example = "callsift control 4242 start"};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const Words& operands = arguments->operands;
  if (operands.size() != 2 || (operands[1] != "start" && operands[1] != "stop")) {
    arguments->refuse("give a process ID, and then start or stop");
  }
  pid_t pid = 0;
  const char* end = operands[0].data() + operands[0].size();
  if (std::from_chars(operands[0].data(), end, pid).ptr != end || pid <= 0) {
    arguments->refuse(fmt::format("'{}' is not a process ID", operands[0]));
  }
  const bool starts = operands[1] == "start";
  const std::string recording = shell_word(control_recording(pid, starts));
  std::cerr << (starts ? "Recording to " : "Paused. Next: callsift report ") << recording << '\n';
  return 0;
}

}  // namespace callsift
