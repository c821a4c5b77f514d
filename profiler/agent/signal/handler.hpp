// The signal handler, and the timer that sends it ticks.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

void handle_signal(int signal, siginfo_t* info, void* context);

/// Whether one of our clocks sent this, rather than the program or another process.
bool is_ours(const siginfo_t& info);

/// False if the kernel refuses.
bool create_timer(ThreadState& thread);
void run_timer(const ThreadState& thread, bool running);

}  // namespace callsift::agent
