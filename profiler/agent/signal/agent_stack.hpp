// The alternate stack that the kernel knows is always ours, so that no sample lands in memory of
// the program's. What the program has asked for is kept just above it, where a handler finds it
// from its context alone, without thread-local storage.
#pragma once

#include <signal.h>

#include <cstddef>
#include <cstdint>

namespace callsift::agent {

inline constexpr int kAutoDisarm = static_cast<int>(1U << 31);  // SS_AUTODISARM

/// Stacks grow down, so the top counts as inside and the bottom does not.
inline bool holds(const stack_t& stack, std::uint64_t pointer) {
  return pointer - 1 - reinterpret_cast<std::uint64_t>(stack.ss_sp) < stack.ss_size;
}

inline std::uint64_t top_of(const stack_t& stack) {
  return reinterpret_cast<std::uint64_t>(stack.ss_sp) + stack.ss_size;
}

struct AgentStack {
  /// No program would choose this size, so it tells our stacks from others.
  static constexpr std::size_t kSize = (std::size_t{256} << 10) - 448;

  stack_t program_stack;  // of size 0 if there is none
  std::uint64_t thread_pointer;

  /// As the kernel would judge it.
  bool is_on_program_stack(std::uint64_t pointer) const {
    return (program_stack.ss_flags & kAutoDisarm) == 0 && holds(program_stack, pointer);
  }
};

/// Null unless the stack is one of ours.
inline AgentStack* as_agent_stack(const stack_t& stack) {
  return stack.ss_size == AgentStack::kSize ? reinterpret_cast<AgentStack*>(top_of(stack))
                                            : nullptr;
}

}  // namespace callsift::agent
