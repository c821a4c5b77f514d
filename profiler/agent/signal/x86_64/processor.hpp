// What the agent's portable code needs of the processor: a few instructions, and what the registers
// of an interrupted thread show.
#pragma once

#include <ucontext.h>

#include <atomic>

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

/// A function may use so many bytes below the stack pointer.
inline constexpr int kRedZone = 128;

inline std::uint64_t read_cycle_counter() { return __builtin_ia32_rdtsc(); }
inline void pause_in_spin() { __builtin_ia32_pause(); }

/// One instruction, so no signal handler comes between its read and its write, and without a lock.
template <class Number>
void add_in_one_step(std::atomic<Number>& counter, std::type_identity_t<Number> amount) {
  asm volatile("addq %1, %0" : "+m"(counter) : "er"(amount));
}

inline greg_t address_in(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
inline greg_t stack_in(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }

/// As `rt_sigprocmask` leaves the registers.
inline bool has_just_unblocked(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == 0 &&
         registers[REG_R10] == sizeof(SignalMask) &&
         (registers[REG_RDI] == SIG_SETMASK || registers[REG_RDI] == SIG_UNBLOCK);
}

/// `syscall` leaves its return address in rcx and the flags in r11; a restart steps back over it.
/// A page fault sets the resume flag.
inline bool comes_from_kernel(const ucontext_t& context) {
  constexpr greg_t kResumeFlag = 1 << 16;
  const greg_t* registers = context.uc_mcontext.gregs;
  const greg_t past_return = registers[REG_RCX] - registers[REG_RIP];
  return (registers[REG_EFL] & kResumeFlag) != 0 ||
         (registers[REG_R11] == registers[REG_EFL] && (past_return == 0 || past_return == 2));
}

extern "C" [[gnu::visibility("hidden")]] void callsift_call_on_stack(void* argument,
                                                                     void (*work)(void*),
                                                                     void* top);

}  // namespace callsift::agent
