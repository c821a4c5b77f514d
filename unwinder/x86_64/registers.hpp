// The x86-64 registers that unwinding can depend on, under their DWARF numbers.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <cstdint>

namespace callsift::unwinder {

inline constexpr unsigned kRbx = 3;
inline constexpr unsigned kRbp = 6;
inline constexpr unsigned kRsp = 7;
inline constexpr unsigned kRip = 16;
inline constexpr unsigned kStackPointer = kRsp, kInstructionPointer = kRip;  // for portable code
inline constexpr unsigned kRegisterCount = 17;

/// Where `mcontext_t` keeps each register.
inline constexpr std::array<std::uint8_t, kRegisterCount> kContextSlot = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

struct Registers {
  std::array<std::uint64_t, kRegisterCount> value{};
  std::uint32_t known = 0;
  bool after_call = false;  // rip is a return address

  static constexpr std::uint32_t bit(unsigned number) { return 1U << number; }
  bool knows(unsigned number) const { return number < kRegisterCount && (known & bit(number)); }
  void set(unsigned number, std::uint64_t content) {
    value[number] = content;
    known |= bit(number);
  }
};

inline Registers interrupted_registers(const ucontext_t& context) {
  Registers registers;
  for (unsigned number = 0; number < kRegisterCount; ++number) {
    registers.set(number, context.uc_mcontext.gregs[kContextSlot[number]]);
  }
  return registers;
}

/// The registers of the function that calls this. They hold for as long as that function runs.
[[gnu::always_inline]] inline Registers current_registers() {
  Registers registers;
  asm volatile(
      "mov %%rbx, %c[rbx](%[value])\n"
      "mov %%rbp, %c[rbp](%[value])\n"
      "mov %%rsp, %c[rsp](%[value])\n"
      "lea 0(%%rip), %%rax\n"
      "mov %%rax, %c[rip](%[value])\n"
      :
      : [value] "D"(registers.value.data()), [rbx] "i"(kRbx * 8), [rbp] "i"(kRbp * 8),
        [rsp] "i"(kRsp * 8), [rip] "i"(kRip * 8)
      : "rax", "memory");
  registers.known =
      Registers::bit(kRbx) | Registers::bit(kRbp) | Registers::bit(kRsp) | Registers::bit(kRip);
  return registers;
}

}  // namespace callsift::unwinder
