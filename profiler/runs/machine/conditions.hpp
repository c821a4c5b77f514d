// What went on round a program while it was measured, and the notes on why its timings may mislead.
#pragma once

#include "model/notes/note.hpp"
#include "profiler/runs/statistics/run_usage.hpp"

namespace callsift {

struct Conditions {
  std::string emulator;      // that the program ran under
  std::string own_emulator;  // that callsift itself runs under
  double elapsed_s = 0;
  // Shares of the time of the CPUs that the program may use.
  double others_share = 0;
  double idle_share = 1;
  double stolen_share = 0;
  double throttled_s = 0;
  bool invariant_counter = true;
  // Of repeated runs.
  bool slowed_by_counters = false;
  bool left_processes_running = false;
  double orphans_cpu_s = 0;  // the most of any run in which it mattered
};

/// Adds what the figures of a timed run leave out, or have too much of.
void add_run(const RunUsage& run, Conditions& conditions);

Notes judge_conditions(const Conditions& conditions);

}  // namespace callsift
