// Counts the agent's work in a thread, so that it is never shown as the program's.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// A sample that took longer by the wall clock may have been preempted, or slept for the lock.
inline constexpr std::uint64_t kSlowSampleNs = 200'000;

/// Its own life, by the CPU clock. Signals must be held. `thread` may be null.
class AgentTime {
 public:
  explicit AgentTime(const ThreadState* thread) : thread_(thread) {}
  AgentTime(const AgentTime&) = delete;
  AgentTime& operator=(const AgentTime&) = delete;
  ~AgentTime() {
    if (thread_ == nullptr) return;
    add_to(thread_->slot->handler_ns, read_clock(CpuClock::exact) - start_ns_);
  }

 private:
  const ThreadState* thread_;
  std::uint64_t start_ns_ = read_clock(CpuClock::exact);
};

/// For a sample of CPU time or of a wait, which may have walked the stack. Only the whole is
/// corrected for losing the CPU.
inline void charge_sample(ThreadState& thread, std::uint64_t cost_ns) {
  add_to(thread.slot->handler_ns, cost_ns);
  add_to(thread.slot->unwind_ns, std::min(std::exchange(thread.walk_ns, 0), cost_ns));
}

}  // namespace callsift::agent
