#include "unwinder/runtimes/x86_64/stack_words.hpp"
#include "unwinder/x86_64/code_bytes.hpp"
#include "unwinder/x86_64/prologues.hpp"

namespace callsift::unwinder {
namespace {

using namespace std::string_view_literals;

bool is_return(Target& target, Runtime runtime, std::uint64_t word) {
  return word != 0 && target.module_at(word - 1) == nullptr &&
         (target.is_generated_code(word - 1) || follows_call(*runtime.memory, word));
}

/// Whether the function has lately made room for its variables, which may still hold anything.
bool has_new_room(CodeBytes& code, Place here) {
  constexpr std::uint64_t kReach = 192;
  // leave; dec %r14; jl; ret
  if (code.byte(here.rip - 1) == 0xc9 || code.byte(here.rip) == 0xc3 ||
      (code.byte(here.rip - 4) == 0xc9 && code.has(here.rip - 2, "\xff\xce"sv))) {
    return false;
  }
  for (std::uint64_t at = here.rip - 4; here.rip - at < kReach; --at) {
    const std::uint32_t room = code.has(at, "\x48\x8d\x64\x24"sv)  // lea -N(%rsp), %rsp
                                   ? 256 - code.byte(at + 4)
                                   : code.constant(at, kSubRsp);
    if (room != 0) return room == here.rbp - here.rsp;
  }
  return false;
}

bool is_at_entry(CodeBytes& code, std::uint64_t rip) {
  constexpr std::string_view kPrologue = "\x55\x48\x89\xe5"sv;
  // A function begins with a short jump over the call by which it would be traced.
  return code.has(rip, kPrologue) || (code.byte(rip) == 0xeb && code.has(rip + 8, kPrologue));
}

/// Only then does the code at a root clear rbp, or load it from the Erlang process.
bool keeps_frame_pointers(CodeBytes& code, std::uint64_t root) {
  constexpr std::uint64_t kReach = 512;
  for (std::uint64_t at = root; at < root + kReach; ++at) {
    if (code.has(at, "\x49\x8b\x6d"sv) || code.has(at, "\x48\x29\xed"sv)) return true;
  }
  return false;
}

}  // namespace

RuntimeStep step_in_beam(Target& target, Runtime runtime, Registers& registers) {
  // To call C, the code moves rsp to the thread's own stack, just below what rbx points at. It
  // leaves rbp in the Erlang process's, and the scheduler makes it 0.
  constexpr std::uint64_t kBelowRegisters = 512;
  if (!registers.knows(kRbp)) return {Stop::unknown_register};
  const Place here = place_of(registers);
  StackWords stack(target);
  CodeBytes code(*runtime.memory);
  Place caller;
  if (!registers.after_call && value_or_zero(registers, kRbx) - here.rsp > kBelowRegisters) {
    // A return address is a multiple of 4, and no term on the stack is.
    const std::uint64_t top = stack.word(here.rsp);
    if (top == here.rbp && code.sets_rbp(here.rip)) {
      caller = stack.frame_ending_at(here.rsp + 16);
    } else if (here.rsp != here.rbp && top % 4 == 0 && is_return(target, runtime, top) &&
               (is_at_entry(code, here.rip) || !has_new_room(code, here))) {
      caller = {top, here.rsp + 8, here.rbp};
    }
  }
  if (caller.rip == 0) {
    if (here.rbp == 0)
      return {keeps_frame_pointers(code, here.rip) ? Stop::root : Stop::unknown_code};
    caller = stack.frame_ending_at(here.rbp + 16);
    // From outside, a sample in C comes with a copy of the thread's stack alone.
    if (stack.has_missed() && !StackWords::is_above(here.rbp, here.rsp))
      return {Stop::unknown_code};
    if (caller.rbp != 0 && caller.rbp <= here.rbp) return stack.failure();
  }
  // The address at the base was planted, and follows no call.
  const bool is_base = caller.rbp == 0 && target.module_at(caller.rip - 1) == nullptr &&
                       keeps_frame_pointers(code, caller.rip);
  if (stack.has_missed() || !(is_base || is_return(target, runtime, caller.rip))) {
    return stack.failure();
  }
  return_to(caller, registers);
  return {};
}

}  // namespace callsift::unwinder
