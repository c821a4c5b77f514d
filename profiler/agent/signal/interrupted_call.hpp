// A tick that falls in a system call is delivered when the call ends, and ahead of any signal of
// the program's that ended it. The kernel then treats the call as our handler asks, not as theirs
// does.
#pragma once

#include <optional>

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// The program's handler that would run next with this mask. Every signal must be blocked now.
std::optional<KernelAction> next_handler(SignalMask blocked);

/// Makes a call that the kernel is about to restart fail with EINTR, if it would have without us.
/// Must precede `on_tick`.
void undo_restart_if_interrupted(const ThreadState& thread, ucontext_t& context);

}  // namespace callsift::agent
