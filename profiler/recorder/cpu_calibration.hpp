// Makes samples add up to the CPU time that the kernel counted. A difference that chance explains
// is scaled away; a larger one is shown as time that was not sampled.
#pragma once

#include <vector>

#include "profiler/recorder/journal.hpp"

namespace callsift {

struct SampledTime {
  std::uint64_t sampled_ns = 0;
  std::uint64_t counted_ns = 0;  // by the kernel, while the thread was being sampled
  double variance = 0;           // of `sampled_ns`: the sum of the squares of its samples
};

class CpuCalibration {
 public:
  /// `period_ns` is that of the slowest clock.
  CpuCalibration(Journal& journal, std::uint64_t period_ns)
      : journal_(journal), period_ns_(period_ns) {}

  /// `is_whole` is false if the count stops at the last sample, because the thread vanished.
  void settle_thread(ThreadId thread, SampledTime time, bool is_whole, std::uint64_t end_ns);

  /// CPU time for which the program paused sampling: it is not missing, and is never shown.
  void leave_out(std::uint64_t cpu_ns) { shown_ns_ += cpu_ns; }

  /// Threads with few samples are scaled together. Then, given what the whole process tree used,
  /// shows the rest: loading programs, and threads and processes that we never entered.
  void settle_run(std::uint64_t tree_cpu_ns, std::uint64_t end_ns);

 private:
  bool is_explained_by_chance(SampledTime time) const;
  void add_unsampled(ThreadId thread, std::uint64_t weight_ns, std::uint64_t end_ns);

  Journal& journal_;
  std::uint64_t period_ns_;
  std::vector<ThreadId> pooled_threads_;
  SampledTime pool_;
  std::uint64_t shown_ns_ = 0;
  bool has_threads_ = false;
};

}  // namespace callsift
