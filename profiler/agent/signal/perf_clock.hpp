// A thread's perf clocks. Each is held open by a mapping of one page, so that the program has no
// descriptor of ours to meet. All of this needs signals held.
#pragma once

#include <atomic>
#include <csignal>

#include "profiler/agent/signal/clock_plan.hpp"

namespace callsift::agent {

class PerfClock {
 public:
  struct Firing {
    std::uint64_t weight_ns = 0;  // 0 if it stands for none of the program's time
    bool is_young = false;
  };

  /// For any thread of this process. False if it must make do with ticks.
  bool open(long tid);
  /// These two follow, on the thread itself and before the program's code. `own_ns` is the time
  /// that the agent has spent in the thread so far, here and below.
  void await_first_period() const;
  void begin(std::uint64_t own_ns) { own_at_start_ns_ = own_at_firing_ns_ = own_ns; }
  /// All three, on the thread itself.
  bool reopen(long tid, std::uint64_t own_ns) {
    if (!open(tid)) return false;
    await_first_period();
    begin(own_ns);
    return true;
  }
  /// From any thread.
  void close();
  /// In a fork child, which has none of the mappings.
  void forget() { first_ = repeating_ = nullptr; }

  bool is_open() const { return repeating_ != nullptr; }

  Firing take_signal(const siginfo_t& info, std::uint64_t own_ns);
  /// The first clock is of no use once its moment has passed in the kernel.
  void close_first_if_late(std::uint64_t cpu_ns);

  /// A grown thread keeps changing its period, as any one may keep step with a loop of the
  /// program's. But not while other threads run, which could meet the descriptor.
  bool is_due_to_vary() const { return firings_ >= vary_at_firing_ && !is_young_ && is_open(); }
  bool vary_period(long tid, std::uint64_t random);
  /// After a change. The new period holds neither the agent's time so far, nor that of a signal.
  void forgive(std::uint64_t own_ns) { own_at_firing_ns_ = own_ns + plan_.signal_ns; }

 private:
  bool is_first(const siginfo_t& info) const;
  bool is_late_for_first(std::uint64_t cpu_ns) const;
  bool others_sleep();
  std::uint64_t less_agent_time(std::uint64_t own_ns);

  std::atomic<void*> first_{nullptr};
  std::atomic<void*> repeating_{nullptr};
  long first_descriptor_ = -1;  // closed, but an `async` signal still names it
  ClockPlan plan_;
  std::uint64_t period_ns_ = 0;
  std::uint64_t opened_at_cpu_ns_ = 0;
  std::uint64_t own_at_start_ns_ = 0;
  std::uint64_t own_at_firing_ns_ = 0;
  std::uint64_t firings_ = 0;
  std::uint64_t vary_at_firing_ = 0;
  std::uint64_t others_cpu_ns_ = 0;
  std::uint64_t others_silent_since_ns_ = 0;
  bool is_young_ = false;
};

bool is_perf_signal(const siginfo_t& info);

/// At start-up, and in a fork child.
void reset_perf_clocks();

}  // namespace callsift::agent
