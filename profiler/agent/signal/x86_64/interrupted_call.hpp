// Undoes what a tick does to a system call. It is delivered when the call ends, ahead of any signal
// of the program's that ended it, and the kernel then treats the call as our handler asks.
#pragma once

#include <optional>

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// The program's handler that would run next with this mask. Every signal must be blocked now.
std::optional<KernelAction> next_handler(SignalMask blocked);

/// Makes a call that the kernel is about to restart fail with EINTR, if it would have without us.
/// Must precede `on_tick`.
void undo_restart_if_interrupted(const ThreadState& thread, ucontext_t& context);

/// A wait in io_uring_enter runs the kernel's deferred work, which sends the tick, and then ends
/// for that signal. If the thread comes from such a wait, this has it go on, and returns true. That
/// can only be nearly right, so the caller must see that no later tick falls in the kernel.
bool continue_ring_wait(ucontext_t& context);

/// The mask of `ppoll` or its like may let our `signal` in. Or a tick goes ahead of the signal that
/// ended the call, and takes away the mask that let that in. This makes the call again, so that it
/// fails only after a handler of the program's has run.
void repeat_masked_wait(int signal, ucontext_t& context);

}  // namespace callsift::agent
