// Runs a program once, with its output kept out of ours, and measures it.
#pragma once

#include <chrono>
#include <map>
#include <stdexcept>

#include "profiler/os/cpu_list.hpp"
#include "profiler/os/held_signals.hpp"
#include "profiler/runs/counters.hpp"

namespace callsift {

struct RunRequest {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // added to ours
  std::string input = "/dev/null";
  CpuList cpus;  // empty for any
  bool count_migrations = false;
  std::vector<CounterEvent> counters;
  bool insists_on_counters = false;  // even where they are known to slow the program
  bool counters_would_slow = false;  // as an earlier run has shown
  /// Whether to look at its processes while they run, which may disturb them a little.
  bool look_for_emulator = false;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

struct RunOutcome {
  RunUsage usage;     // from its `exec` on
  double fork_s = 0;  // the wall time before that
  int wait_status = 0;
  std::string last_error_line;  // of its standard error
  std::string_view emulator;
};

/// The program was stopped before its end.
struct RunStopped : std::runtime_error {
  RunStopped(int cause, std::chrono::steady_clock::time_point when)
      : runtime_error("interrupted"), time(when), signal(cause) {}
  std::chrono::steady_clock::time_point time;  // when it was told to end
  int signal;                                  // that came, and is left pending; 0 at the deadline
};

/// Throws std::runtime_error if the program cannot be started, and RunStopped on an ending signal
/// or at the deadline.
RunOutcome run_once(const RunRequest& request, const HeldSignals& signals);

/// The file that would run. Throws std::runtime_error, with the way out, if there is none.
std::string locate_program(const std::string& name);

}  // namespace callsift
