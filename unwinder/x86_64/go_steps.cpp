#include "unwinder/x86_64/go_steps.hpp"

namespace callsift::unwinder {
namespace {

constexpr unsigned kR12 = 12;
constexpr unsigned kR14 = 14;

// The runtime's `g`, a goroutine, begins with the bounds of its stack. Its `m`, a thread, begins
// with the `g` that stands for the thread's own stack.
constexpr std::uint64_t kStackTop = 8;
constexpr std::uint64_t kThread = 48;
constexpr std::uint64_t kSavedStackPointer = 56;
constexpr std::uint64_t kSavedInstruction = 64;

/// 0 if it cannot be read.
std::uint64_t word_at(Target& target, std::uint64_t address) {
  std::uint64_t word = 0;
  return address % 8 == 0 && target.read(address, word) ? word : 0;
}

bool is_on_stack_of(Target& target, std::uint64_t goroutine, std::uint64_t address) {
  return address <= word_at(target, goroutine + kStackTop) && address >= word_at(target, goroutine);
}

// From 1.17 Go's code keeps its `g` in r14, and a walk leaves the innermost frame's value there. C
// and assembly may have put anything in its place, so the thread must be the one whose stack this
// is.
std::uint64_t current_thread(Target& target, const Registers& registers) {
  const std::uint64_t thread = word_at(target, registers.value[kR14] + kThread);
  const std::uint64_t own = thread != 0 ? word_at(target, thread) : 0;
  return own != 0 && word_at(target, own + kThread) == thread &&
                 is_on_stack_of(target, own, registers.value[kRsp])
             ? thread
             : 0;
}

std::uint64_t saved_stack_pointer(Target& target, std::uint64_t thread, std::uint64_t goroutine) {
  if (goroutine == 0 || word_at(target, goroutine + kThread) != thread) return 0;
  const std::uint64_t saved = word_at(target, goroutine + kSavedStackPointer);
  return is_on_stack_of(target, goroutine, saved) ? saved : 0;
}

// By its depth, since a call back into Go may have moved the stack.
std::uint64_t stack_pointer_before_c(Target& target, std::uint64_t slot) {
  std::uint64_t goroutine = 0;
  if (!target.read(slot, goroutine)) return 0;
  const std::uint64_t depth = word_at(target, slot - 8);
  if (goroutine == 0) return depth;  // it was on the thread's stack already
  const std::uint64_t top = word_at(target, goroutine + kStackTop);
  return top > depth && is_on_stack_of(target, goroutine, top - depth) ? top - depth : 0;
}

bool go_to(std::uint64_t address, std::uint64_t stack_pointer, Registers& registers) {
  if (address == 0 || stack_pointer == 0) return false;
  registers.value[kRip] = address;
  registers.value[kRsp] = stack_pointer;
  registers.known &= Registers::bit(kRip) | Registers::bit(kRsp) | Registers::bit(kRbp);
  registers.after_call = true;
  return true;
}

bool return_through(Target& target, std::uint64_t cfa, Rule rule, Registers& registers) {
  if (!go_to(word_at(target, cfa - 8), cfa, registers)) return false;
  if (rule.rbp_slot != 0) registers.set(kRbp, word_at(target, cfa - 16));
  return true;
}

}  // namespace

bool step_in_go(Target& target, Rule rule, Registers& registers, Stop& stop) {
  stop = Stop::no_unwind_data;
  const std::uint64_t rsp = registers.value[kRsp];
  std::uint64_t before_switch = 0;
  if (is_go_step(rule, GoStep::planted)) {
    if (!return_through(target, rsp + rule.cfa_offset, rule, registers)) return false;
    registers.after_call = false;
    return true;
  }
  if (is_go_step(rule, GoStep::returns_to_r12)) {
    return registers.knows(kR12) && go_to(registers.value[kR12], rsp, registers);
  }
  if (is_go_step(rule, GoStep::calling_c)) {
    before_switch = stack_pointer_before_c(target, rsp + rule.cfa_offset);
  } else if (const std::uint64_t thread =
                 rule.cfa_offset != 0 ? current_thread(target, registers) : 0) {
    const std::uint64_t goroutine = word_at(target, thread + rule.cfa_offset);
    before_switch = saved_stack_pointer(target, thread, goroutine);
    if (is_go_step(rule, GoStep::growing_stack)) {
      return before_switch != 0 &&
             go_to(word_at(target, goroutine + kSavedInstruction), before_switch, registers);
    }
  }
  return before_switch != 0 &&
         return_through(target, before_switch + (rule.rbp_slot != 0 ? 16 : 8), rule, registers);
}

std::size_t words_to_frame_pointer(const Registers& registers, std::uint64_t begin) {
  constexpr std::size_t kFewest = 32, kMost = 1024;
  const std::size_t words = (registers.value[kRbp] - begin) / 8;
  return words < kMost ? words + kFewest : kFewest;
}

std::size_t follow_frame_pointers(Target& target, const Registers& registers,
                                  std::span<std::uint64_t> addresses) {
  std::size_t count = 0;
  for (std::uint64_t frame = registers.knows(kRbp) ? registers.value[kRbp] : 0;
       frame != 0 && count < addresses.size(); frame = word_at(target, frame)) {
    const std::uint64_t address = word_at(target, frame + 8);
    if (address == 0) break;
    addresses[count++] = address;
  }
  return count;
}

}  // namespace callsift::unwinder
