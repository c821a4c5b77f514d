// The program's own view of the signals that we have claimed, and delivery of those it sent itself.
#pragma once

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

/// What the program believes is installed for a claimed signal.
struct sigaction& program_action(int signal);

/// It must be blocked.
void drop_our_pending_signal(int signal);

/// The same, and stops the perf clock that sends it, so that the program's can be pending alone.
void stop_using_for_perf_clock(int signal);

/// It is paused while one of the program's is pending with the tick's number.
void resume_paused_timer();

/// No program has a use for these two, so it blocks them only along with all others.
inline bool blocks_all(SignalMask mask) {
  constexpr SignalMask kWitnesses = mask_of(SIGSTKFLT) | mask_of(60);
  return (mask & kWitnesses) == kWitnesses;
}

/// The claimed signals that the program believes blocked, given the thread's real mask.
SignalMask believed_blocked(SignalMask real_mask);

/// Blocked in the saved mask, yet delivered: `sigsuspend` or the like has let it in.
inline bool was_let_in(int signal, const ucontext_t& context) {
  return (mask_in(context.uc_sigmask) & mask_of(signal)) != 0;
}

/// For one that was let in and runs no handler. `sigsuspend` is then repeated, unless a signal that
/// is open outside it too is about to be handled.
void note_empty_waking(const ucontext_t& context);

/// Does with a signal that is not ours what the kernel would have done without us.
void deliver_to_program(int signal, siginfo_t& info, ucontext_t& context);

}  // namespace callsift::agent
