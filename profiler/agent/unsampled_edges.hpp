// Gives stacks to the CPU time at the edges of a process's life, when no clock of ours can run: in
// `exec` and the loader, on the way out of `fork`, and in giving everything back at exit.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

// Both come just before the thread's start is announced. `cpu_ns` is what its CPU clock read when
// the agent's own work began.
void send_time_in_loader(ThreadState& thread, std::uint64_t cpu_ns);
void send_time_in_fork(ThreadState& thread, std::uint64_t cpu_ns);

/// In the parent. Unwind rules that it has decoded need not be decoded by each child.
void warm_up_walk_from_fork(ThreadState& thread);

/// After the thread's end has been announced.
void send_stack_of_exit(ThreadState& thread);

}  // namespace callsift::agent
