#include "model/metric.hpp"

#include "model/profile.hpp"

namespace callsift {

bool Metric::adds(const Sample& sample) const {
  return adds(sample.state) && mode != (sample.in_kernel ? CpuMode::user : CpuMode::kernel);
}

std::span<const Metric> known_metrics() {
  using enum State;
  static const CostUnit time{"microseconds", Dimension::time, 1000};
  static const CostUnit switches{"switches"};
  static const Metric rows[] = {
      {"cpu", "CPU time", "CpuUs", time, set_of(running)},
      {"user", "User time", "UserUs", time, set_of(running), "", nullptr, CpuMode::user},
      {"kernel", "Kernel time", "KernelUs", time, set_of(running), "", nullptr, CpuMode::kernel},
      {"blocked", "Blocked time", "BlockedUs", time, set_of(blocked), "--switches", &Run::switches},
      {"runnable", "Runnable time", "RunnableUs", time, set_of(runnable), "--switches",
       &Run::switches},
      {"wall", "Wall time", "WallUs", time, set_of(running, blocked, runnable), "--switches",
       &Run::switches},
      {"switches", "Context switches", "Switches", switches,
       set_of(voluntary_switches, involuntary_switches), "--switches", &Run::switches},
      {"critical", "Critical path", "CriticalUs", time, set_of(critical), "--switches"},
  };
  return rows;
}

}  // namespace callsift
