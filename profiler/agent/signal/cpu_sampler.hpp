// Decides what each tick and each signal of the perf clock stands for, and records it. The perf
// clock samples user time, and ticks the kernel's. In a thread without that clock, ticks do both.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// Before the thread's timer starts.
void open_cpu_account(ThreadState& thread);
void note_timer_paused(CpuAccount& account);
/// After the timer is deleted, with signals held.
void close_cpu_account(ThreadState& thread);

struct Interruption {
  const siginfo_t& info;
  const ucontext_t& context;
  bool is_in_agent;
};

void on_tick(ThreadState& thread, const Interruption& at);
void on_perf_signal(ThreadState& thread, const Interruption& at);

}  // namespace callsift::agent
