// Installs the program's handlers for the signals that we have not claimed, and shows it what it
// asked for.
#pragma once

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

inline KernelAction for_kernel(const struct sigaction& action) {
  return {action.sa_handler, static_cast<unsigned>(action.sa_flags), action.sa_restorer,
          mask_in(action.sa_mask)};
}

/// `rest` gives what the kernel's form has no room for.
inline struct sigaction with(const KernelAction& action, struct sigaction rest) {
  rest.sa_handler = action.handler;
  rest.sa_flags = static_cast<int>(action.flags);
  rest.sa_restorer = action.restorer;
  mask_in(rest.sa_mask) = action.mask;
  return rest;
}

/// One call of `sigaction`, in any of its forms. `signal` must be in range.
class ActionChange {
 public:
  explicit ActionChange(int signal);

  /// What to give the kernel.
  KernelAction translate(const KernelAction& wanted);
  /// Once that has succeeded.
  void commit() const;
  /// What to show the program of what the kernel had.
  KernelAction as_asked_for(const KernelAction& real) const;

 private:
  int signal_;
  SignalMask asked_before_;
  SignalMask given_before_;
  KernelAction asked_{};
  SignalMask given_ = 0;
};

/// At start-up, for those that the constructors of other libraries have installed.
void adopt_program_handlers();

/// Takes our stubs out again.
void return_program_handlers();

}  // namespace callsift::agent
