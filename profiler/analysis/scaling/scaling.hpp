// How a program speeds up with more threads, and what the time that it fails to gain is lost to.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "profiler/analysis/intervals.hpp"
#include "profiler/analysis/scaling/thread_budget.hpp"

namespace callsift {

struct LossCause {
  std::string_view word;  // in JSON
  std::string_view title;
  std::string_view description;
  double TimeSplit::*part;
};

inline constexpr std::array<LossCause, 4> kLossCauses = {{
    {"more_cpu", "More CPU", "the same work costing more CPU", &TimeSplit::cpu},
    {"locks", "Locks", "waiting or spinning on locks and barriers", &TimeSplit::locks},
    {"cpu_wait", "CPU wait", "waiting for a CPU", &TimeSplit::cpu_wait},
    {"serial", "Serial", "serial or unbalanced work", &TimeSplit::serial},
}};

struct ScalePoint {
  unsigned threads = 0;
  std::size_t threads_seen = 0;
  std::vector<double> times_s;
  Estimate wall_s;
  Estimate speed_up;    // against the first point
  Estimate efficiency;  // 1 if the speed-up is in proportion to the threads
  /// The wall time beyond that of efficiency 1. A part is negative if it shrank.
  TimeSplit lost;
};

struct FunctionLoss {
  FunctionKey function;
  TimeSplit lost;
};

struct Scaling {
  std::vector<ScalePoint> points;
  // The rest is of the last point.
  std::vector<FunctionLoss> functions;   // the worst first
  const LossCause* cause = nullptr;      // the largest; none if little is lost
  const LossCause* own_cause = nullptr;  // the same, apart from waiting for a CPU
};

/// `threads` rises. `runs` has an entry for each of them, and in it one for each round.
Scaling scaling_of(const std::vector<unsigned>& threads,
                   const std::vector<std::vector<ThreadBudget>>& runs);

}  // namespace callsift
