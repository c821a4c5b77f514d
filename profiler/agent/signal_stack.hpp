// Gives each thread our alternate stack, and shows the program the one that it asked for.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// Takes whatever the kernel has now as the program's choice. Signals must be blocked.
void provide_signal_stack(ThreadState& thread);

/// Gives the kernel the program's choice again. False if we are running on ours at this moment.
bool withdraw_signal_stack(ThreadState& thread);

/// `sigaltstack`, as the program sees it. Returns 0 or the negated error number.
long change_program_signal_stack(const stack_t* wanted, stack_t* before);

/// Whether the caller runs on the program's alternate stack, unknown to the kernel.
bool is_on_program_signal_stack();

}  // namespace callsift::agent
