// Finds the command, runs it, and turns any failure into one message and an exit status.
// It leaves signals, the environment and descriptors alone: a profiled program inherits them.
#include <fmt/format.h>

#include <array>
#include <iostream>

#include "model/text/printable.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/os/roomy_stack.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/runs/machine/checks.hpp"

namespace callsift {
namespace {

struct Command {
  std::string_view name;
  std::string_view purpose;
  int (*run)(const std::vector<std::string>& words);
};

constexpr std::array kCommands = {
    Command{"record", "run a program and profile it", run_record},
    Command{"control", "start or stop a recording that is under way", run_control},
    Command{"report", "show where a recording's time went", run_report},
    Command{"annotate", "show a function's source with the cost of each line", run_annotate},
    Command{"diff", "show what changed between recordings, beyond noise", run_diff},
    Command{"compare", "run two commands until it is clear whether one is slower", run_compare},
    Command{"merge", "join the recordings of ranks or of repeated runs", run_merge},
    Command{"symbolize", "name a recording again, once debug files have arrived", run_symbolize},
    Command{"export", "write a recording as a web page, or for another tool", run_export},
    Command{"stat", "time repeated runs of a program, or compare two", run_stat},
    Command{"overhead", "measure what each way of recording costs a program", run_overhead},
    Command{"scale", "find out why more threads are not faster", run_scale},
    Command{"doctor", "check this machine, and a program, for profiling", run_doctor},
};

void print_help(std::ostream& out) {
  out << "callsift, a call-graph sampling profiler\n\n"
         "Usage: callsift COMMAND [FLAGS] ...\n"
         "       callsift --version\n\nCommands:\n";
  for (const Command& command : kCommands) {
    out << fmt::format("  {:12}{}\n", command.name, command.purpose);
  }
  out << "\n`callsift COMMAND --help` shows a command's flags and an example.\n";
}

int dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    print_help(std::cerr);
    return kFailureStatus;
  }
  if (words.front() == "help") words = {words.back() == "help" ? "-h" : words.back(), "--help"};
  const std::string& first = words.front();
  if (first == "--help" || first == "-h") {
    print_help(std::cout);
    return 0;
  }
  if (first == "--version") {
    std::cout << "callsift " CALLSIFT_VERSION "\n";
    return 0;
  }
  if (first == protocol::kServeCommand) return run_serve_preloaded(words);
  if (first == kTrialCommand) {
    do_trial_work();
    return 0;
  }
  for (const Command& command : kCommands) {
    if (command.name == first) return command.run({words.begin() + 1, words.end()});
  }
  throw std::runtime_error(fmt::format("unknown {} '{}'. `callsift --help` lists the commands.",
                                       first.starts_with('-') ? "flag" : "command", first));
}

int report_failure(const std::exception& error) {
  std::cerr << "callsift: " << printable(error.what()) << '\n';
  const auto* with_status = dynamic_cast<const ExitError*>(&error);
  return with_status ? with_status->status() : kFailureStatus;
}

int run(std::vector<std::string> words) {
  try {
    const int status = dispatch(std::move(words));
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "callsift: out of memory. Raise ulimit -v, or use a larger machine.\n";
    return kFailureStatus;
  } catch (const std::exception& error) {
    return report_failure(error);
  }
}

}  // namespace
}  // namespace callsift

int main(int argc, char** argv) {
  int status = 0;
  callsift::run_on_roomy_stack([&] { status = callsift::run({argv + 1, argv + argc}); });
  return status;
}
