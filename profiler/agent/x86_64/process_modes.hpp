// The system calls that change how a thread runs, in a way that the agent has to keep up with.
#pragma once

#include <cstdint>

namespace callsift::agent {

/// Carries out `prctl(PR_SET_TSC, mode)`. Returns 0 or the negated error number, as the next do.
long set_counter_mode(unsigned mode);

inline constexpr int kRestoreTimerNumbers = 77;  // PR_TIMER_CREATE_RESTORE_IDS, from Linux 6.15

/// Turns that mode on, and frees the numbers that our timers have.
long let_program_number_timers();

/// Carries out io_uring_enter so that no tick ends its wait.
long enter_ring(const std::uint64_t (&arguments)[6]);

/// Before `arch_prctl`. Uses no thread-local storage, which may be gone.
void before_arch_prctl(int operation);

}  // namespace callsift::agent
