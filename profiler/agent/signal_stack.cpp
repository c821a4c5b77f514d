#include "profiler/agent/signal_stack.hpp"

#include <cerrno>

namespace callsift::agent {
namespace {

// Room for a handler of the program's, and the kernel's frame for ours on top of it.
constexpr std::size_t kLargeEnough = std::size_t{32} << 10;

stack_t real_signal_stack() {
  stack_t stack{};
  system_call(SYS_sigaltstack, 0, &stack);
  return stack;
}

bool is_disabled(const stack_t& stack) { return (stack.ss_flags & SS_DISABLE) != 0; }

}  // namespace

void provide_signal_stack(ThreadState& thread) {
  const stack_t chosen = thread.program_signal_stack = real_signal_stack();
  if (is_disabled(chosen) || chosen.ss_size < kLargeEnough) {
    system_call(SYS_sigaltstack, &thread.signal_stack, 0);
  }
}

bool withdraw_signal_stack(ThreadState& thread) {
  return real_signal_stack().ss_sp != thread.signal_stack.ss_sp ||
         system_call(SYS_sigaltstack, &thread.program_signal_stack, 0) == 0;
}

long change_program_signal_stack(ThreadState& thread, const stack_t* wanted, stack_t* before) {
  const SignalsHeld held;
  const stack_t real = real_signal_stack();
  const bool ours = real.ss_sp == thread.signal_stack.ss_sp;
  const bool on_ours = ours && (real.ss_flags & SS_ONSTACK) != 0;
  stack_t seen = ours ? thread.program_signal_stack : real;
  if (on_ours && !is_disabled(seen)) seen.ss_flags |= SS_ONSTACK;

  if (wanted != nullptr && on_ours && is_disabled(seen)) {
    thread.program_signal_stack = *wanted;  // the kernel would refuse, but only because of us
  } else if (wanted != nullptr) {
    if (const long error = system_call(SYS_sigaltstack, wanted, 0); error != 0) return error;
    provide_signal_stack(thread);
  }
  if (before != nullptr) *before = seen;
  return 0;
}

}  // namespace callsift::agent
