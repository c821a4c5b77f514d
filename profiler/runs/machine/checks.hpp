// The trials of `callsift doctor`: what this machine allows. None changes a setting.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "profiler/runs/machine/machine_watch.hpp"
#include "symbolizer/options.hpp"

namespace callsift {

enum class Health : std::uint8_t {
  ok,
  limited,  // callsift works, but sees less or less well
  failed,   // it cannot record
};

struct Check {
  std::string topic;
  Health health = Health::ok;
  std::string finding;  // whole sentences; unless it is ok, they end with the remedy
};

/// `callsift` with this argument does a little work, and nothing else.
inline constexpr const char* kTrialCommand = "do-trial-work";
void do_trial_work();

/// The two sets below, and those of the program at a path.
std::vector<Check> check_all(const std::optional<std::string>& program);

/// What `record -p` could see. Throws std::runtime_error if `id` stands for no running program.
std::vector<Check> check_process(pid_t id);

/// Names, unwind tables and optimisation of the file at `path`, which advice calls `file`.
std::vector<Check> check_build(const std::string& path, const std::string& file,
                               const symbolizer::Options& options = {});

/// Records the trial work, at the default rate and at a high one.
std::vector<Check> check_recording();

/// Looking at other processes, counters, the clock, the CPUs, and the `conditions` just seen.
std::vector<Check> check_machine(const Conditions& conditions);

}  // namespace callsift
