#include "profiler/agent/signal_stack.hpp"

#include <cerrno>

#include "profiler/agent/signal/agent_stack.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/threads/thread_pool.hpp"
#include "profiler/agent/x86_64/machine_code.hpp"

namespace callsift::agent {
namespace {

static_assert(AgentStack::kSize + sizeof(AgentStack) <= kSignalStackSize);

stack_t stack_for_kernel(const ThreadState& thread) {
  return {.ss_sp = thread.signal_stack.ss_sp, .ss_size = AgentStack::kSize};
}

AgentStack& agent_stack_of(const ThreadState& thread) {
  return *reinterpret_cast<AgentStack*>(top_of(stack_for_kernel(thread)));
}

std::uint64_t stack_pointer() {
  return reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
}

void install_ours(const ThreadState& thread) {
  const stack_t ours = stack_for_kernel(thread);
  stack_t chosen{};
  if (replace_signal_stack(&ours, &chosen) != 0 || as_agent_stack(chosen) != nullptr) return;
  chosen.ss_flags &= ~SS_ONSTACK;
  agent_stack_of(thread).program_stack = chosen;
}

stack_t as_reported(const AgentStack& own) {
  stack_t seen = own.program_stack;
  if (seen.ss_size == 0) seen.ss_flags |= SS_DISABLE;
  if (own.is_on_program_stack(stack_pointer())) seen.ss_flags |= SS_ONSTACK;
  return seen;
}

// The kernel judges what is wanted, and for that moment has it.
long replace_program_stack(const ThreadState& thread, const stack_t* wanted, stack_t* before) {
  const SignalsHeld held;
  const AgentStack& own = agent_stack_of(thread);
  const stack_t seen = as_reported(own);
  if ((seen.ss_flags & SS_ONSTACK) != 0) return -EPERM;
  const long result = holds(stack_for_kernel(thread), stack_pointer())
                          ? replace_signal_stack(wanted, before)
                          : system_call(SYS_sigaltstack, wanted, before);
  if (result == 0 || result == -EFAULT) install_ours(thread);
  if (result == 0 && before != nullptr && as_agent_stack(*before) != nullptr) *before = seen;
  return result;
}

}  // namespace

void provide_signal_stack(ThreadState& thread) {
  static constinit std::atomic<bool> has_met_first_thread{false};
  AgentStack& own = agent_stack_of(thread);
  own = {.thread_pointer = reinterpret_cast<std::uint64_t>(__builtin_thread_pointer())};
  install_ours(thread);
  // `exec` empties the stack and leaves it enabled, so a handler's return does not disable it.
  if (!has_met_first_thread.exchange(true) && own.program_stack.ss_size == 0) {
    own.program_stack.ss_flags = 0;
  }
}

bool withdraw_signal_stack(ThreadState& thread) {
  stack_t real{};
  system_call(SYS_sigaltstack, 0, &real);
  if (real.ss_sp != thread.signal_stack.ss_sp) return true;
  const stack_t chosen = as_reported(agent_stack_of(thread));
  return system_call(SYS_sigaltstack, &chosen, 0) == 0;
}

long change_program_signal_stack(const stack_t* wanted, stack_t* before) {
  if (wanted != nullptr && this_thread.state != nullptr && !process.is_confined &&
      !is_vfork_child()) {
    // A handler may hand back the stack that its context showed, which was ours.
    stack_t given{};
    if (!ProgramMemory().read(reinterpret_cast<std::uint64_t>(wanted), given) ||
        given.ss_sp != this_thread.state->signal_stack.ss_sp) {
      return replace_program_stack(*this_thread.state, wanted, before);
    }
    wanted = nullptr;
  }
  const long result = system_call(SYS_sigaltstack, wanted, before);
  const AgentStack* own = result == 0 && before != nullptr ? as_agent_stack(*before) : nullptr;
  if (own != nullptr) *before = as_reported(*own);
  return result;
}

bool is_on_program_signal_stack() {
  return this_thread.owned != nullptr &&
         holds(agent_stack_of(*this_thread.owned).program_stack, stack_pointer());
}

}  // namespace callsift::agent
