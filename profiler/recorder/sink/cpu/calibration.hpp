// Makes a run's samples add up to the CPU time that the kernel counted, and says where ticks could
// not be trusted.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "profiler/recorder/sink/cpu/cpu_tally.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

class CpuCalibration {
 public:
  struct Clocks {
    std::uint64_t tick_ns = 0;
    std::uint64_t period_ns = 0;  // as asked for
    std::string perf_refusal;     // a clause, if no thread can have a perf clock
  };

  CpuCalibration(Journal& journal, Clocks clocks);

  /// What the sample of one tick weighs.
  std::uint64_t tick_grain_ns() const { return std::max(clocks_.tick_ns, clocks_.period_ns); }

  /// `is_whole` is false if the count stops at the last sample, because the thread vanished.
  void settle_thread(ThreadId thread, const std::string& name, const CpuTally& tally, bool is_whole,
                     std::uint64_t end_ns);

  /// CPU time for which the program paused sampling: it is not missing, and is never shown.
  void leave_out(std::uint64_t cpu_ns) { shown_ns_ += static_cast<double>(cpu_ns); }

  /// Threads with few samples are scaled together. Then, given what the whole process tree used
  /// apart from the agent, shows the rest: threads and processes that we never entered.
  void settle_run(std::uint64_t tree_cpu_ns, std::uint64_t end_ns);

 private:
  using TimeByName = std::map<std::string, double>;

  struct Pool {
    CpuTally tally;
    std::vector<ThreadId> threads;
    TimeByName names;
  };

  Settlement settle_tally(const CpuTally& tally) const;
  void settle_pool(const Pool& pool);
  void add_unsampled(ThreadId thread, double weight_ns, std::uint64_t end_ns);
  void note_doubts();

  Journal& journal_;
  Clocks clocks_;
  // Both by whether the threads had a perf clock.
  std::array<Pool, 2> pools_;
  std::array<TimeByName, 2> doubtful_;
  TimeByName spinning_;
  double shown_ns_ = 0;
  bool has_threads_ = false;
};

}  // namespace callsift
