// Watches what else the machine does during a measurement (other work, stolen time, throttling),
// and says when that may make its timings mislead.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>

#include "model/profile.hpp"
#include "profiler/os/cpu_list.hpp"
#include "profiler/runs/statistics/run_usage.hpp"

namespace callsift {

/// What went on round the program while it was measured.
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

/// The kernel's running totals, in seconds.
struct MachineTotals {
  double busy_s = 0;
  double idle_s = 0;
  double stolen_s = 0;
  double throttled_s = 0;
};

// In all that follows, `root` is the folder that holds proc and sys.

MachineTotals read_machine_totals(const CpuList& cpus, const std::filesystem::path& root = "/");

/// How many CPUs' worth of time the cgroups allow this process, if they limit it.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

class MachineWatch {
 public:
  /// `cpus` are those of the program; empty for all that are allowed.
  explicit MachineWatch(const CpuList& cpus);

  /// For a process of the profile that was running before this watch began.
  void leave_out_past_of(pid_t pid);

  /// Since it was created. This process and the children that it waited for are not "others".
  Conditions conditions() const;
  /// The same for a recorded program, which may still run, or be no child of ours.
  Conditions conditions(const Profile& profile) const;

 private:
  Conditions conditions_without(double program_cpu_s) const;

  CpuList cpus_;
  MachineTotals totals_;
  std::map<pid_t, double> past_cpu_s_;
  double own_cpu_s_;
  double children_cpu_s_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace callsift
