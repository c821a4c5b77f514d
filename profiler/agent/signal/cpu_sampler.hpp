// Decides what each tick and each signal of the perf clock stands for, and records it.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// Before the thread's timer starts.
void open_cpu_account(ThreadState& thread);
bool has_untaken_ticks(const CpuAccount& account);
void note_timer_paused(CpuAccount& account);
/// After the timer is deleted, with signals held.
void close_cpu_account(ThreadState& thread);

void on_tick(ThreadState& thread, const ucontext_t& context);
void on_perf_signal(ThreadState& thread, const ucontext_t& context);

}  // namespace callsift::agent
