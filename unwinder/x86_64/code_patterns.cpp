#include "unwinder/x86_64/code_patterns.hpp"

namespace callsift::unwinder {
namespace {

bool is_sigreturn_at(Target& target, std::uint64_t address) {
  std::uint64_t first = 0;
  std::uint64_t shifted = 0;
  if (!target.read(address, first)) return false;
  // nopl 0x74726773(%rax,%rax), which marks the agent's own trampoline
  if (first == 0x7472677300841f0f) return true;
  // mov $15, %rax; syscall
  return first == 0x0f0000000fc0c748 && target.read(address + 1, shifted) && shifted >> 56 == 0x05;
}

}  // namespace

bool is_signal_trampoline(Target& target, Frame frame) {
  constexpr std::uint64_t kMovSize = 7;
  return is_sigreturn_at(target, frame.address()) ||
         (!frame.is_return_address() && is_sigreturn_at(target, frame.address() - kMovSize));
}

bool is_end_of_boost_fiber(Target& target, Frame frame) {
  // xor %rdi, %rdi; call _exit; hlt
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  return frame.is_return_address() && target.read(frame.address(), first) &&
         static_cast<std::uint32_t>(first) == 0xe8ff3148 &&
         target.read(frame.address() + 8, second) && static_cast<std::uint8_t>(second) == 0xf4;
}

bool is_end_of_context(Target& target, Frame frame) {
  constexpr std::uint32_t kEndbr64 = 0xfa1e0ff3;
  std::uint64_t code = 0;
  if (!frame.is_return_address() || !target.read(frame.address(), code) ||
      (static_cast<std::uint32_t>(code) == kEndbr64 && !target.read(frame.address() + 4, code))) {
    return false;
  }
  // mov %rbx, %rsp; mov (%rsp), %rdi
  return code << 8 == 0x243c8b48dc894800;
}

bool is_about_to_leave(Target& target, Frame frame) {
  constexpr std::uint32_t kEndbr64 = 0xfa1e0ff3;
  constexpr std::uint8_t kBoundsPrefix = 0xf2;
  constexpr std::uint8_t kRet = 0xc3;
  constexpr std::uint16_t kJumpThroughRip = 0x25ff;
  constexpr std::uint16_t kPushThroughRip = 0x35ff;

  std::uint64_t code = 0;
  if (frame.is_return_address() || !target.read(frame.address(), code)) return false;
  if (static_cast<std::uint32_t>(code) == kEndbr64) code >>= 32;
  if (static_cast<std::uint8_t>(code) == kBoundsPrefix) code >>= 8;
  if (static_cast<std::uint8_t>(code) == kRet) return true;
  // The PLT's first entry jumps likewise, but with two words pushed.
  std::uint64_t before = 0;
  return static_cast<std::uint16_t>(code) == kJumpThroughRip &&
         target.read(frame.address() - 6, before) &&
         static_cast<std::uint16_t>(before) != kPushThroughRip;
}

}  // namespace callsift::unwinder
