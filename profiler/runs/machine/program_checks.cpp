// Whether a program can be entered and named, and all the checks together.
#include <fmt/format.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <thread>

#include "model/joined.hpp"
#include "profiler/binaries/symbol_advice.hpp"
#include "profiler/recorder/sources/agent/agent_notes.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/runs/machine/checks.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "symbolizer/build_facts.hpp"

namespace callsift {
namespace {

/// Null unless the obstacle is one that sampling from outside gets around.
const char* cause_of_sampling_from_outside(protocol::Obstacle obstacle) {
  using enum protocol::Obstacle;
  return obstacle == static_link  ? "is statically linked"
         : obstacle == other_libc ? "uses musl"
         : obstacle == no_libc    ? "uses no C library"
                                  : nullptr;
}

Check check_from_outside(const std::string& path, const char* cause) {
  const std::string found = fmt::format("'{}' {}, so", path, cause);
  if (perf_refusal()) {
    return {"Entry", Health::failed,
            fmt::format("{} it can only be sampled from outside. But {}.", found, *perf_refusal())};
  }
  if (const std::optional<std::string> refusal = kernel_time_refusal()) {
    return {"Entry", Health::limited,
            fmt::format("{} it will be sampled from outside. Its time in system calls will be one "
                        "remainder, [in the kernel]: {}.",
                        found, *refusal)};
  }
  return {"Entry", Health::ok, found + " it will be sampled from outside."};
}

Check check_entry(const std::string& path) {
  const protocol::Obstacle obstacle = protocol::find_obstacle(path.c_str());
  if (const char* cause = cause_of_sampling_from_outside(obstacle)) {
    return check_from_outside(path, cause);
  }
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
  return joined(std::vector{check_entry(path)},
                check_build(path, std::filesystem::weakly_canonical(path)));
}

}  // namespace

std::vector<Check> check_build(const std::string& path, const std::string& file,
                               const symbolizer::Options& options) {
  std::vector<Check> checks;
  const symbolizer::BuildFacts facts = symbolizer::build_facts(path, options);
  if (!facts.is_elf) {
    checks.push_back(
        {"Names", Health::limited,
         "It is no ELF file. A script's profile shows its interpreter and the programs "
         "that it starts: run `callsift doctor` on those."});
    return checks;
  }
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
