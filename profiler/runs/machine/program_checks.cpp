// Whether a program can be entered and named, and all the checks together.
#include <fmt/format.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <thread>

#include "model/joined.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/runs/machine/checks.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "symbolizer/build_facts.hpp"

namespace callsift {
namespace {

Check check_entry(const std::string& path) {
  const protocol::Obstacle obstacle = protocol::find_obstacle(path.c_str());
  if (obstacle != protocol::Obstacle::none) {
    return {"Entry", Health::failed, wording_of(note_on(obstacle, path, false))};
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
  const auto advising = [can_rebuild = is_user_built(file)](const std::string& finding,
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

}  // namespace

std::vector<Check> check_all(const std::optional<std::string>& program) {
  // Long enough for the kernel's counts to show the load.
  constexpr std::chrono::milliseconds kLoadWatch{300};
  const std::vector<Check> of_program = program ? check_program(*program) : std::vector<Check>();
  const auto watched_enough = std::chrono::steady_clock::now() + kLoadWatch;
  const MachineWatch watch({});
  const std::vector<Check> of_recording = check_recording();
  std::this_thread::sleep_until(watched_enough);
  return joined(of_recording, check_machine(watch.conditions()), of_program);
}

}  // namespace callsift
