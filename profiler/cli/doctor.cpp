// `callsift doctor`: tries what this machine allows, and whether a program can be entered and
// named.
#include <fmt/format.h>
#include <sys/xattr.h>

#include <algorithm>
#include <iostream>
#include <thread>

#include "model/text/printable.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/doctor_result.hpp"
#include "profiler/cli/flags/arguments.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/single_run.hpp"
#include "profiler/views/output/terminal.hpp"
#include "symbolizer/build_facts.hpp"

namespace callsift {
namespace {

using namespace std::chrono_literals;

constexpr auto kLoadWatch = 300ms;  // long enough for the kernel's counts to show the load

Check check_entry(const std::string& path) {
  const protocol::Obstacle obstacle = protocol::find_obstacle(path.c_str());
  if (obstacle != protocol::Obstacle::none) {
    const std::string sentence = describe(obstacle, path);
    return {"Entry", Health::failed,
            fmt::format("'{}' cannot be profiled{}", path,
                        sentence.substr(sentence.find(':', path.size() + 2)))};
  }
  if (::getuid() != 0 && ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) {
    return {"Entry", Health::failed,
            fmt::format("'{}' has file capabilities, so the loader ignores LD_PRELOAD. Profile a "
                        "copy, which will have none.",
                        path)};
  }
  return {"Entry", Health::ok, fmt::format("Nothing in '{}' keeps callsift out.", path)};
}

Check check_names(const symbolizer::BuildFacts& facts, const std::string& path) {
  if (facts.has_dwarf) return {"Names", Health::ok, "It has functions, files and lines."};
  return {"Names", Health::limited,
          (facts.has_symbols ? "It has function names, but no lines or inlined frames. "
                             : "It is stripped, so most functions will have no name. ") +
              how_to_get_symbols(path, false)};
}

std::vector<Check> check_program(const std::string& path) {
  std::vector<Check> checks = {check_entry(path)};
  const symbolizer::BuildFacts facts = symbolizer::build_facts(path);
  if (!facts.is_elf) {
    checks.push_back(
        {"Names", Health::limited,
         "It is no ELF file. A script's profile shows its interpreter and the programs "
         "that it starts: run `callsift doctor` on those."});
    return checks;
  }
  const std::string file = std::filesystem::weakly_canonical(path);
  const auto advising = [can_rebuild = is_own(file)](const std::string& finding,
                                                     const char* advice) {
    return can_rebuild ? finding + advice : finding;
  };
  checks.push_back(check_names(facts, file));
  if (!facts.has_unwind_table) {
    checks.push_back({"Unwinding", Health::limited,
                      advising("It has no unwind tables, so its stacks may be cut short.",
                               " Build it with -fasynchronous-unwind-tables.")});
  }
  if (facts.mostly_unoptimised) {
    checks.push_back({"Build", Health::limited,
                      advising("It was built without optimisation.",
                               " Build with -O2 -g to measure what you would ship.")});
  }
  return checks;
}

void print_text(const std::vector<Check>& checks, std::ostream& out) {
  for (const Check& check : checks) {
    const std::string head = fmt::format("{:9}{:12}", health_word(check.health), check.topic);
    print_paragraph(printable(check.finding), out, head);
  }
}

}  // namespace

int run_doctor(const std::vector<std::string>& words) {
  const Syntax syntax{
      .command = "doctor",
      .operands = "[PROGRAM]",
      .purpose =
          "Tries what this machine lets callsift do, and looks at whether PROGRAM can be\n"
          "profiled and named. It does not run PROGRAM, and changes no setting.",
      .example = "callsift doctor ./solver",
      .flags = {{"json", "", "print JSON"}}};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const std::vector<std::string>& operands = arguments->operands;
  if (operands.size() > 1) throw_usage_error("doctor", "name one program, without its arguments");
  const std::vector<Check> of_program =
      operands.empty() ? std::vector<Check>() : check_program(locate_program(operands.front()));

  const auto watched_enough = std::chrono::steady_clock::now() + kLoadWatch;
  const MachineWatch watch({});
  std::vector<Check> checks = check_recording();
  std::this_thread::sleep_until(watched_enough);
  std::ranges::copy(check_machine(watch.conditions()), std::back_inserter(checks));
  std::ranges::copy(of_program, std::back_inserter(checks));
  if (arguments->has("json")) {
    print_json(checks, std::cout);
  } else {
    print_text(checks, std::cout);
  }
  return std::ranges::count(checks, Health::failed, &Check::health) > 0 ? 1 : 0;
}

}  // namespace callsift
