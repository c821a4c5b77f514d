// The trials of `callsift doctor`: what this machine allows. None changes a setting.
#pragma once

#include <string>
#include <vector>

#include "profiler/runs/machine/machine_watch.hpp"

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

/// Records that, at the default rate and at a high one.
std::vector<Check> check_recording();

/// Looking at other processes, counters, the clock, the CPUs, and the `conditions` just seen.
std::vector<Check> check_machine(const Conditions& conditions);

}  // namespace callsift
