// The counters of one run: those that were asked for, and that of migrations.
#pragma once

#include <optional>
#include <vector>

#include "profiler/runs/single_run.hpp"

namespace callsift {

/// Make it before the program starts.
class RunCounters {
 public:
  explicit RunCounters(const RunRequest& request);

  /// When the program has ended, and before it is waited for.
  void read(pid_t program, RunUsage& usage) const;

 private:
  std::vector<Counter> counters_;
  std::optional<Counter> migrations_;
};

}  // namespace callsift
