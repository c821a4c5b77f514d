// How fast the CPUs were over a whole run, by the agent's probes.
#pragma once

#include <cmath>
#include <cstdint>

namespace callsift {

class CpuSpeed {
 public:
  /// For so long, the probe took so many cycles; 0 if that is not known.
  void add(std::uint64_t weight_ns, std::uint32_t probe_cycles) {
    if (probe_cycles == 0) return;
    time_ += static_cast<double>(weight_ns);
    work_ += static_cast<double>(weight_ns) / probe_cycles;
  }

  /// A harmonic mean, so that a probe which was interrupted counts for little. 0 without probes.
  std::uint32_t probe_cycles() const {
    return work_ > 0 ? static_cast<std::uint32_t>(std::llround(time_ / work_)) : 0;
  }

 private:
  double time_ = 0;
  double work_ = 0;
};

}  // namespace callsift
