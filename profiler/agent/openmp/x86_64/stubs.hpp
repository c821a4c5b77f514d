// The code that stands in for a runtime's function, and for a region's body. Both hand on every
// argument, however many there are.
#pragma once

#include <elf.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace callsift::agent {

inline constexpr std::size_t kStubCount = 1024;  // of each kind
inline constexpr std::size_t kStubSize = 16;
inline constexpr std::uint32_t kArgumentsInRegisters = 6;

inline bool binds_call(const Elf64_Rela& relocation) {
  return ELF64_R_TYPE(relocation.r_info) == R_X86_64_JUMP_SLOT;
}
/// Code built with -fno-plt calls through such a slot.
inline bool binds_address(const Elf64_Rela& relocation) {
  return ELF64_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT;
}

/// A hooked call, as its stub has laid it out on the stack.
struct HookedCall {
  std::array<std::uint64_t, kArgumentsInRegisters> arguments;
  std::uint64_t result;
  std::uint64_t hook;  // the stub's number
  void* kept;          // from before the call until after it
  std::uint64_t r11;
  std::uint64_t padding;
  std::uint64_t rbx;
  std::uint64_t rbp;
  std::uint64_t return_address;

  std::array<std::uint64_t, 2> frame_bases() const { return {rbp, rbx}; }
  std::uint64_t callers_stack_pointer() const { return reinterpret_cast<std::uint64_t>(this + 1); }
};

struct Forwarding {
  /// In place of a count: the stub jumps to `function`, and leaves no trace of itself.
  static constexpr std::int64_t kJump = -1;

  std::uint64_t function;
  std::int64_t arguments_on_stack;
};

extern "C" {
[[gnu::visibility("hidden")]] extern const char callsift_hook_stubs[];
[[gnu::visibility("hidden")]] extern const char callsift_body_stubs[];

Forwarding callsift_before_hooked_call(HookedCall& call);
void callsift_after_hooked_call(HookedCall& call);
/// Returns the body, to which the stub of that number then jumps.
std::uint64_t callsift_before_body(std::size_t team);
}

inline std::uint64_t hook_stub(std::size_t hook) {
  return reinterpret_cast<std::uint64_t>(callsift_hook_stubs) + hook * kStubSize;
}
inline std::uint64_t body_stub(std::size_t team) {
  return reinterpret_cast<std::uint64_t>(callsift_body_stubs) + team * kStubSize;
}

}  // namespace callsift::agent
