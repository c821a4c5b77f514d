// The signal handler, and the timer that sends it ticks.
#pragma once

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

void handle_signal(int signal, siginfo_t* info, void* context);

/// Whether one of our clocks sent this, rather than the program or another process.
bool is_ours(const siginfo_t& info);

/// False if the kernel refuses.
bool create_timer(ThreadState& thread);
void run_timer(const ThreadState& thread, bool running);
/// While the program chooses the numbers of timers: frees the low one that this thread's has. Any
/// thread may call it.
void renumber_timer(ThreadState& thread);

/// For a thread that waits in io_uring. Signals must be held.
void keep_ticks_out_of_kernel(ThreadState& thread);

inline bool ticks_fall_in_kernel(const ThreadState& thread) {
  return process.sampling.ticks == protocol::Ticks::everywhere && !thread.waits_in_a_ring;
}

}  // namespace callsift::agent
