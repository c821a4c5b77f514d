// What one run of a program took, by the kernel's own counts.
#pragma once

#include <sys/resource.h>

#include <optional>
#include <string>
#include <vector>

namespace callsift {

inline double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

inline double cpu_seconds_of(const rusage& counts) {
  return seconds_of(counts.ru_utime) + seconds_of(counts.ru_stime);
}

struct CounterReading {
  std::optional<double> value;  // scaled up, if it counted for only part of the run
  std::string remark;           // why there is no value, or what the value leaves out
};

/// Of the program and the children that it waited for.
struct RunUsage {
  double wall_s = 0;
  double user_s = 0;
  double system_s = 0;
  double runnable_s = 0;  // how long its first thread waited for a CPU
  double voluntary_switches = 0;
  double involuntary_switches = 0;
  double minor_faults = 0;
  double major_faults = 0;
  double peak_memory_bytes = 0;
  CounterReading migrations;
  std::vector<CounterReading> counters;  // in the order asked for
  bool was_counted = false;              // by any of the kernel's performance counters
  // What those figures leave out: the processes that it did not wait for.
  double orphans_cpu_s = 0;  // of those that ended before it
  bool left_processes_running = false;

  double cpu_s() const { return user_s + system_s; }

  /// Counters add half a microsecond or more to each context switch.
  bool switches_too_often_to_count() const {
    constexpr double kFewSwitches = 1000;
    constexpr double kHarmlessSwitchesPerS = 10'000;
    const double switches = voluntary_switches + involuntary_switches;
    return switches > kFewSwitches && switches > kHarmlessSwitchesPerS * wall_s;
  }
};

}  // namespace callsift
