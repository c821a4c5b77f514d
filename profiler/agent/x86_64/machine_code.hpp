// What the agent writes or reads in machine code, outside the handler.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

/// Not libc's `clone`: in glibc 2.17 it overwrites the thread ID in memory that the child shares.
inline long clone_and_run(int (*work)(void*), void* stack_top, long flags, void* argument) {
  long result = SYS_clone;
  register void* kept_argument asm("r12") = argument;
  asm volatile(
      "syscall\n"
      "test %%eax, %%eax\n"
      "jnz 1f\n"
      "mov %%r12, %%rdi\n"
      "call *%%rbx\n"
      "mov %%eax, %%edi\n"
      "mov %[exit], %%eax\n"
      "syscall\n"
      "1:"
      : "+a"(result)
      : "D"(flags), "S"(stack_top), "b"(work), "r"(kept_argument), [exit] "i"(SYS_exit)
      : "rcx", "r11", "memory");
  return result;
}

/// The kernel refuses to replace a stack that the caller is on. Signals must be blocked.
inline long replace_signal_stack(const stack_t* wanted, stack_t* before) {
  long result = system_call(SYS_sigaltstack, wanted, before);
  if (result != -EPERM) return result;
  result = SYS_sigaltstack;
  asm volatile("mov %%rsp, %%rdx; xor %%esp, %%esp; syscall; mov %%rdx, %%rsp"
               : "+a"(result)
               : "D"(wanted), "S"(before)
               : "rcx", "rdx", "r11", "memory");
  return result;
}

/// The variable in which a caller puts the result of its call, or 0.
inline std::uint64_t where_result_is_stored(std::uint64_t return_address) {
  constexpr std::array<std::uint8_t, 3> kStoreResult{0x48, 0x89, 0x05};  // mov %rax, offset(%rip)
  std::array<std::uint8_t, 32> code{};
  std::int32_t offset = 0;
  if (!ProgramMemory().read(return_address, code)) return 0;
  const auto end = code.end() - sizeof offset;
  const auto store = std::search(code.begin(), end, kStoreResult.begin(), kStoreResult.end());
  if (store == end) return 0;
  const std::size_t offset_at =
      static_cast<std::size_t>(store - code.begin()) + kStoreResult.size();
  std::memcpy(&offset, &code[offset_at], sizeof offset);
  return return_address + offset_at + sizeof offset + offset;
}

}  // namespace callsift::agent
