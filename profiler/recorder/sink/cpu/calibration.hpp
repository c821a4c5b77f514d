// Makes a run's samples add up to the CPU time that the kernel counted, and says where ticks could
// not be trusted.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "profiler/recorder/sink/cpu/cpu_tally.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

/// How fast the CPUs were over a whole run, by timing a fixed piece of work now and then.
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

struct SamplingFacts {
  std::uint64_t tick_ns = 0;
  std::uint64_t period_ns = 0;  // as asked for
  std::string perf_refusal;     // a clause, if no thread can have a perf clock
  bool counts_switches = true;  // the kernel does
};

class CpuCalibration {
 public:
  CpuCalibration(Journal& journal, SamplingFacts facts);

  const SamplingFacts& facts() const { return facts_; }

  /// What the sample of one tick weighs.
  std::uint64_t tick_grain_ns() const { return std::max(facts_.tick_ns, facts_.period_ns); }

  /// `is_whole` is false if the count stops at the last sample, because the thread vanished.
  void reconcile_thread(ThreadId thread, const std::string& name, const CpuTally& tally,
                        bool is_whole, std::uint64_t end_ns);

  /// CPU time for which the program paused sampling: it is not missing, and is never shown.
  void leave_out(std::uint64_t cpu_ns) { shown_ns_ += static_cast<double>(cpu_ns); }

  /// For a source that has no exact figure for a start, so that a short program would show nothing.
  void show_small_remainders() { least_remainder_ns_ = 0; }
  /// CPU time of threads that ended before their counts could be read.
  void add_uncounted(std::uint64_t cpu_ns) { uncounted_ns_ += static_cast<double>(cpu_ns); }
  /// Threads with few samples are scaled together. Then, given what the whole process tree used
  /// apart from our own work, shows the rest: threads and processes that no source saw.
  void reconcile_run(std::uint64_t tree_cpu_ns, std::uint64_t end_ns);

 private:
  using TimeByName = std::map<std::string, double>;

  struct Pool {
    CpuTally tally;
    std::vector<ThreadId> threads;
    TimeByName names;
  };

  void reconcile_pool(const Pool& pool);
  void add_unsampled(ThreadId thread, double weight_ns, bool in_kernel, std::uint64_t end_ns);
  void note_doubts();

  Journal& journal_;
  SamplingFacts facts_;
  // Both by whether the threads had a perf clock.
  std::array<Pool, 2> pools_;
  std::array<TimeByName, 2> doubtful_;
  TimeByName spinning_;
  double shown_ns_ = 0;
  double uncounted_ns_ = 0;
  double least_remainder_ns_ = 4'000'000;
  double pooled_kernel_ns_ = 0;  // that the pools left unsampled
  bool has_threads_ = false;
};

}  // namespace callsift
