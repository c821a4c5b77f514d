// Takes our signals for good, keeps them unblocked, and keeps the program's view of both.
#pragma once

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

/// Installs our handler. What was installed becomes the program's view.
void claim_signal(int signal);

bool is_claimed(int signal);

/// `sigaction` for a claimed signal, as the program sees it.
void change_program_action(int signal, const struct sigaction* wanted, struct sigaction* before);

/// In the calling thread. The program goes on believing them blocked if they were, or `inherited`.
void unblock_claimed_signals(SignalMask inherited);

using MaskFunction = int(int, const sigset_t*, sigset_t*);

/// Calls `change`, which is `sigprocmask` or `pthread_sigmask`, without blocking our signals.
int change_program_mask(MaskFunction* change, int how, const sigset_t* wanted, sigset_t* before);

using SuspendFunction = int(const sigset_t*);

/// Calls `suspend`, which is `sigsuspend`, until a handler of the program's has run.
int suspend_program(SuspendFunction* suspend, const sigset_t* wanted);

/// While it lives, the kernel blocks and ignores what the program believes it does, for a new
/// program to inherit.
class SignalsForExec {
 public:
  /// `in_place`: it replaces this one, and so would inherit a pending signal too.
  explicit SignalsForExec(bool in_place);
  SignalsForExec(const SignalsForExec&) = delete;
  SignalsForExec& operator=(const SignalsForExec&) = delete;
  ~SignalsForExec();

 private:
  SignalMask blocked_ = 0;
  SignalMask ignored_ = 0;
  bool stopped_perf_clock_ = false;
};

}  // namespace callsift::agent
