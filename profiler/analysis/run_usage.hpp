// What one run of a program took, by the kernel's own counts.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace callsift {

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

  double cpu_s() const { return user_s + system_s; }
};

/// One figure of each run.
template <typename Run, typename Figure>
std::vector<double> each(const std::vector<Run>& runs, const Figure& figure) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Run& run : runs) values.push_back(std::invoke(figure, run));
  return values;
}

}  // namespace callsift
