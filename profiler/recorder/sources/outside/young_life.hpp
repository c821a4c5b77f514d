// The life of a thread that has had a clock for the young since its birth. That clock reports every
// switch, so the counts are known even though the kernel drops its own when a thread ends.
#pragma once

#include <cstdint>
#include <map>

#include "profiler/recorder/sink/thread_entry.hpp"
#include "profiler/recorder/sources/outside/clock_table.hpp"

namespace callsift {

class YoungLife {
 public:
  YoungLife(ClockNumber clock, std::uint64_t period_ns, std::uint64_t born_ns)
      : clock_(clock), period_ns_(period_ns), counters_{.time_ns = born_ns} {}

  ClockNumber clock() const { return clock_; }
  std::uint64_t period_ns() const { return period_ns_; }

  /// Its time runnable lacks the delays after wakes.
  const ThreadCounters& counters() const { return counters_; }

  /// For a clock that started at `exec`: what the kernel had counted until then.
  void count_from(const ThreadCounters& first);

  void saw_switch(ThreadSwitched change, std::size_t ring, std::uint64_t time_ns);
  /// True if it is the clock's first on that CPU.
  bool saw_firing(std::size_t ring, std::uint64_t period_ns, std::uint64_t time_ns);
  /// It was on that CPU at that time.
  void saw_running(std::size_t ring, std::uint64_t time_ns);

  /// What the firings that brought no sample stand for.
  std::uint64_t missed_ns() const;

 private:
  // The kernel keeps a clock for each CPU, which runs only while the thread is there.
  struct OnCpu {
    std::uint64_t ns = 0;
    std::uint64_t samples = 0;
    bool saw_first = false;
  };

  ClockNumber clock_;
  std::uint64_t period_ns_;
  ThreadCounters counters_;
  std::map<std::size_t, OnCpu> cpus_;

  State state_ = State::runnable;
};

}  // namespace callsift
