#include <initializer_list>

#include "unwinder/runtimes/jvm_blobs.hpp"
#include "unwinder/runtimes/x86_64/stack_words.hpp"
#include "unwinder/x86_64/code_bytes.hpp"
#include "unwinder/x86_64/prologues.hpp"

namespace callsift::unwinder {
namespace {

using namespace std::string_view_literals;
using Kind = Blob::Kind;

constexpr unsigned kRax = 0, kRdi = 5, kR11 = 11, kR13 = 13;

// Below an interpreted frame's rbp: its caller's rsp, from before room was made for arguments and
// locals; and, only while it calls Java code, its own.
constexpr std::uint64_t kSenderSp = 8, kLastSp = 16;

// A frame that is in a call has a shape that the JVM itself relies on. One that was interrupted may
// be half built, so each shape that it can have is tried, and counts only if the caller that it
// gives is in a call, and has a caller in turn.
class Stepper : public StackWords {
 public:
  Stepper(Target& target, Runtime jvm, const Registers& registers)
      : StackWords(target),
        target_(target),
        jvm_(jvm),
        code_(*jvm.memory),
        registers_(registers),
        here_(place_of(registers)) {}

  bool step() {
    // No search of the stack can then wrap round.
    if (here_.rsp < 4096 || here_.rsp >> 63 != 0) return false;
    const Blob blob = blob_at(jvm_, here_.rip - (registers_.after_call ? 1 : 0));
    if (blob.kind == Kind::none) return false;
    if (registers_.after_call) {
      if (is_barrier(blob, here_.rip)) return false;
      if (blob.kind == Kind::interpreter && here_.rbp == 0) here_.rbp = seek_interpreted_frame();
      if (leave_call(blob, here_, caller, rule)) return true;
      rule = {};
      if (blob.kind == Kind::interpreter && !has_missed()) return leave_interpreter_for_handler();
      return blob.kind == Kind::stubs && !has_missed() && leave_stub(blob);
    }
    if (blob.kind == Kind::interpreter) return leave_interpreter();
    return blob.kind == Kind::method ? leave_method(blob) : leave_stub(blob);
  }

  Place caller;
  Rule rule;

 private:
  std::uint64_t value_of(unsigned number) const { return value_or_zero(registers_, number); }

  bool is_native_return(std::uint64_t address) {
    return jvm_.layout->heap_holding(address) == nullptr &&
           target_.module_at(address - 1) != nullptr && follows_call(target_, address);
  }

  bool is_barrier(const Blob& blob, std::uint64_t address) const {
    return blob.kind == Kind::stubs && awaits_frames_from_heap(*jvm_.memory, address);
  }

  /// The interpreter pushes its return addresses by hand, and to deoptimise a method the JVM has
  /// its callee return to one of its handlers.
  bool is_return(const Blob& blob, std::uint64_t address) {
    return blob.kind == Kind::interpreter ||
           (blob.kind == Kind::method && address >= blob.handlers) ||
           (blob.kind != Kind::none && follows_call(*jvm_.memory, address)) ||
           is_barrier(blob, address);
  }

  bool leave_interpreted_frame(Place from, Place& to, Rule& how) {
    if (!is_above(from.rbp, from.rsp)) return false;
    to = frame_ending_at(from.rbp + 16);
    const Blob blob = blob_at(jvm_, to.rip - 1);
    if (!is_return(blob, to.rip)) return false;
    how = kByFramePointer;
    if (blob.kind == Kind::interpreter || to.rip == jvm_.layout->call_stub_return) {
      return is_above(to.rbp, to.rsp);
    }
    how = {.kind = Rule::Kind::elaborate};
    to.rsp = word(from.rbp - kSenderSp);
    return is_above(to.rsp, from.rbp + 16);
  }

  /// What a method has below its frame at that place, going by what it is about to pop.
  std::uint32_t pushed_at(std::uint64_t at) {
    constexpr unsigned kMostInstructions = 24;
    int size = 0;
    for (unsigned count = 0; count < kMostInstructions; ++count) {
      const bool is_extended = code_.byte(at) == 0x41;
      const int opcode = code_.byte(at + is_extended);
      if (opcode >= 0x50 && opcode <= 0x5f && (is_extended || (opcode & 7) != 5)) {  // not rbp
        if (opcode < 0x58 && size > 0) break;
        size += opcode < 0x58 ? -8 : 8;
        at += 1 + is_extended;
      } else if (code_.has(at, "\x48\x83\xc4"sv) && code_.byte(at + 4) != 0x5d) {  // add $N, %rsp
        size += code_.byte(at + 3) & 0x78;
        at += 4;
      } else if (code_.byte(at) == 0xe8 && size <= 0 && !registers_.after_call) {  // call
        at += 5;
      } else {
        break;
      }
    }
    return size > 0 ? size : 0;
  }

  bool leave_call(const Blob& blob, Place from, Place& to, Rule& how) {
    if (blob.kind == Kind::interpreter) return leave_interpreted_frame(from, to, how);
    if (from.rip == jvm_.layout->call_stub_return) {
      if (!is_above(from.rbp, from.rsp)) return false;
      to = frame_ending_at(from.rbp + 16);
      how = kByFramePointer;
      return is_native_return(to.rip);
    }
    if (blob.frame_size < 16) return false;
    const std::uint32_t pushed = blob.kind == Kind::method ? pushed_at(from.rip) : 0;
    if (blob.kind == Kind::method && (from.rsp + pushed) % 16 != 0) return false;
    to = frame_ending_at(from.rsp + pushed + blob.frame_size);
    how = {.cfa_offset = static_cast<std::int32_t>(pushed + blob.frame_size),
           .rbp_slot = -2,
           .kind = Rule::Kind::from_rsp};
    const Blob outer = blob_at(jvm_, to.rip - 1);
    // A poll for a safepoint, or a fault, enters a stub from the middle of a method.
    return is_return(outer, to.rip) || (blob.kind == Kind::stubs && outer.kind == Kind::method);
  }

  /// For a thread that sleeps in native code which has left rbp alone. Only the arguments of that
  /// code lie below the frame.
  std::uint64_t seek_interpreted_frame() {
    constexpr std::uint64_t kReach = 64 * 8, kFixedPart = 8 * 8;
    for (std::uint64_t rbp = here_.rsp + kFixedPart; rbp < here_.rsp + kReach; rbp += 8) {
      if (word(rbp - kLastSp) == 0 && is_above(word(rbp - kSenderSp), rbp + 16) &&
          holds({jvm_.layout->interpreter + 1, here_.rsp, rbp})) {
        return rbp;
      }
    }
    return 0;
  }

  bool holds(Place guess) {
    const Blob blob = blob_at(jvm_, guess.rip - 1);
    if (!is_above(guess.rsp, here_.rsp) || !is_return(blob, guess.rip)) return false;
    Place next;
    Rule how;
    if (is_barrier(blob, guess.rip) || leave_call(blob, guess, next, how)) return true;
    // One stub may call another.
    return blob.kind == Kind::stubs && guess.rip != jvm_.layout->call_stub_return &&
           is_above(guess.rbp, guess.rsp) && calls_into(blob, word(guess.rbp + 8), guess.rip);
  }

  bool take(Place guess) {
    caller = guess;
    return holds(guess);
  }
  bool take_frameless() { return take({word(here_.rsp), here_.rsp + 8, here_.rbp}); }

  /// Whether the call before `address` names a place in the blob that is not beyond `limit`.
  bool calls_into(const Blob& blob, std::uint64_t address, std::uint64_t limit) {
    if (jvm_.layout->heap_holding(address) == nullptr) return false;
    std::uint64_t callee = 0;
    if (code_.byte(address - 5) == 0xe8) {
      callee = address + static_cast<std::int32_t>(code_.number(address - 4));
    } else if (code_.has(address - 3, "\x41\xff\xd2"sv) && code_.has(address - 13, "\x49\xba"sv)) {
      // movabs $CALLEE, %r10; call *%r10
      callee = code_.number(address - 11) | std::uint64_t{code_.number(address - 7)} << 32;
    }
    return blob.contains(callee) && callee <= limit;
  }

  // A whole frame leaves rsp a multiple of 16, and a return address alone does not.
  bool leave_method(const Blob& blob) {
    const auto [rip, rsp, rbp] = here_;
    if (blob.frame_size < 16) return take_frameless() || take_by_registers();
    if (rip >= blob.handlers && blob.contains(word(rsp)) && take_frameless()) {
      // A call may go by way of the method's own end. That is no frame of its own.
      Rule how;
      return leave_call(blob, Place(caller), caller, how);
    }
    if (const std::uint32_t pushed = pushed_at(rip);
        pushed != 0 && (rsp + pushed) % 16 == 0 &&
        take(frame_ending_at(rsp + pushed + blob.frame_size))) {
      return true;
    }
    if (rsp % 16 != 0) {
      return take_frameless() || take(frame_ending_at(rsp + 8 + blob.frame_size)) ||
             take_under_pushes(blob);
    }
    const bool sets_frame_up = code_.has(rip, "\x48\x83\xec"sv) ||  // sub $N, %rsp
                               code_.has(rip, "\x48\x81\xec"sv) || code_.sets_rbp(rip);
    const bool has_only_rbp =
        code_.byte(rip) == 0x5d ||
        (sets_frame_up &&
         (code_.byte(rip - 1) == 0x55 || (code_.sets_rbp(rip - 3) && code_.byte(rip - 4) == 0x55)));
    if (has_only_rbp && take(frame_ending_at(rsp + 16))) return true;
    Place whole = frame_ending_at(rsp + blob.frame_size);
    // sub $N, %rsp; mov %rbp, N-8(%rsp). Where the sub was, a method that is out of use has a jump.
    if ((code_.has(rip, "\x48\x89\x6c\x24"sv) && code_.byte(rip + 4) + 16U == blob.frame_size) ||
        (code_.has(rip, "\x48\x89\xac\x24"sv) && code_.number(rip + 4) + 16 == blob.frame_size)) {
      whole.rbp = rbp;
    }
    return (!has_only_rbp && take(whole)) || take_under_pushes(blob);
  }

  /// The slow paths of a collector's barriers save registers below the frame.
  bool take_under_pushes(const Blob& blob) {
    constexpr std::uint64_t kMostPushed = 16 * 8;
    for (std::uint64_t rsp = here_.rsp / 16 * 16 + 16; rsp <= here_.rsp + kMostPushed; rsp += 16) {
      if (take(frame_ending_at(rsp + blob.frame_size))) return true;
    }
    return false;
  }

  /// On the way into an interpreted method and out of it, arguments are moved about. The caller's
  /// rsp is then in one register, and the return address on top of the stack or in another.
  bool take_by_registers() {
    const std::uint64_t rip = here_.rip, rsp = here_.rsp, rbp = here_.rbp;
    const std::uint64_t top = word(rsp);
    const std::uint64_t under_rbp = top == rbp ? word(rsp + 8) : 0;
    const std::uint64_t sender = value_of(kR13);
    // A register comes first, since once the address is there, the top of the stack may be stale.
    const auto in_register = [&](std::uint64_t address, std::uint64_t caller_rsp) {
      // The address that has just been returned to is still in its register.
      return rip - address >= 32 && take({address, caller_rsp, rbp});
    };
    const auto on_stack = [&](std::uint64_t address, std::uint64_t caller_rsp) {
      return caller_rsp > rsp && take({address, caller_rsp, rbp});
    };
    return in_register(value_of(kRax), sender) || on_stack(top, sender) ||
           on_stack(under_rbp, sender) || in_register(sender, value_of(kRbx)) ||
           on_stack(top, value_of(kRbx)) || in_register(value_of(kRdi), value_of(kR11)) ||
           on_stack(top, value_of(kR11));
  }

  bool leave_interpreter() {
    constexpr std::uint64_t kNear = 256;
    const std::uint64_t rsp = here_.rsp, rbp = here_.rbp;
    const bool may_be_frame = is_above(rbp, rsp);
    if (may_be_frame && rbp - rsp < kLastSp && word(rbp) != rbp) {  // it has only just set rbp
      const std::uint64_t sender = rbp == rsp ? value_of(kR13) : word(rbp - kSenderSp);
      if (take({word(rbp + 8), sender, word(rbp)})) return true;
    }
    const auto take_frame = [&] {
      Rule how;
      return leave_interpreted_frame(here_, caller, how) && holds(caller) &&
             is_above(word(rbp - kSenderSp), rbp + 16);
    };
    // An outer frame, whose rbp compiled code may have left alone, would be in a call.
    const std::uint64_t last_sp = may_be_frame ? word(rbp - kLastSp) : 0;
    if (may_be_frame && last_sp == 0 && take_frame()) return true;
    // Just before a call, or just after. Later JVMs count words from rbp.
    const std::uint64_t last = static_cast<std::int64_t>(last_sp) < 0 ? rbp + last_sp * 8 : last_sp;
    if (may_be_frame && last - rsp <= 8 && take_frame()) return true;
    if (take_by_registers() || take_frameless()) return true;
    return may_be_frame && last - rsp < kNear && !has_return_in(rsp + 8, last - 8) && take_frame();
  }

  /// It has dropped a frame for an exception, and asks where the caller handles that. It has pushed
  /// the exception and the return address, and perhaps aligned rsp.
  bool leave_interpreter_for_handler() {
    for (const std::uint64_t slot : {here_.rsp, here_.rsp + 8}) {
      if (take({word(slot), slot + 16, here_.rbp})) return true;
    }
    return false;
  }

  bool has_return_in(std::uint64_t begin, std::uint64_t end) {
    for (; begin < end; begin += 8) {
      if (holds({word(begin), begin + 8, here_.rbp})) return true;
    }
    return false;
  }

  // Stubs are written by hand. Most set rbp, and the rest push what they need.
  bool leave_stub(const Blob& blob) {
    constexpr std::uint64_t kReach = 4096, kCallStubReach = 256;
    const auto [rip, rsp, rbp] = here_;
    const bool may_have_frame = is_above(rbp, rsp) && rbp - rsp < kReach;
    const Place framed = may_have_frame ? frame_ending_at(rbp + 16) : Place{};
    if (calls_into(blob, framed.rip, rip) && take_past_arguments(framed)) return true;
    if (!registers_.after_call) {
      const std::uint64_t top = word(rsp);
      const bool may_be_whole = blob.frame_size >= 16 && rsp % 16 == 0 && top != rbp;
      if (may_be_whole && take(frame_ending_at(rsp + blob.frame_size))) return true;
      if (!calls_into(blob, top, rip) && take_by_registers()) return true;
      if (take_frameless()) return true;
      if (top == rbp && take(frame_ending_at(rsp + 16))) return true;
      // Native code calls a few through pointers, and those that it does not call have a frame
      // that leads back to Java.
      if (is_native_return(top) && CodeBytes(target_).byte(top - 5) != 0xe8 &&
          jvm_.layout->heap_holding(framed.rip) == nullptr &&
          rip - jvm_.layout->call_stub_return + kCallStubReach > 2 * kCallStubReach) {
        caller = {top, rsp + 8, rbp};
        return true;
      }
    }
    const std::uint64_t end = may_have_frame ? rbp : rsp + kReach;
    for (std::uint64_t slot = rsp; slot < end && !has_missed(); slot += 8) {
      const std::uint64_t found = word(slot);
      if (calls_into(blob, found, rip) && take_past_arguments({found, slot + 8, rbp})) return true;
    }
    if (take_by_saved_pointer(end)) return true;
    // The barrier at a method's entry pushes a word before it sets rbp.
    if (may_have_frame && calls_into(blob, word(rbp + 16), rip) &&
        take({word(rbp + 16), rbp + 24, framed.rbp})) {
      return true;
    }
    // An exception leaves a method by a jump to a stub, which aligns rsp and asks for a handler.
    if (registers_.after_call && (take_frameless() || take({word(rsp + 8), rsp + 16, rbp}))) {
      return true;
    }
    if (!may_have_frame || has_return_in(rsp, rbp)) return false;
    caller = framed;
    return is_native_return(framed.rip) || holds(framed);
  }

  /// A method that has pushed arguments or registers for a stub has rsp below its frame. The walk
  /// goes on from the frame.
  bool take_past_arguments(Place guess) {
    constexpr std::uint64_t kMostPushed = 16 * 8;
    const std::uint64_t lowest = guess.rsp;
    for (; guess.rsp <= lowest + kMostPushed; guess.rsp += 8) {
      if (take(guess)) return true;
    }
    return false;
  }

  /// The adapter from compiled to interpreted code puts rsp in r13 and its return address in rax,
  /// and saves all registers, before it has the JVM mend the call.
  bool take_by_saved_pointer(std::uint64_t end) {
    constexpr std::uint64_t kRaxAboveR13 = 13 * 8, kSavedRegisters = 20 * 8;
    for (std::uint64_t slot = here_.rsp; slot < end && !has_missed(); slot += 8) {
      const std::uint64_t top = word(slot);
      if (top - slot < kSavedRegisters && top > slot + kRaxAboveR13 &&
          word(top) == word(slot + kRaxAboveR13) && take({word(top), top + 8, here_.rbp})) {
        return true;
      }
    }
    return false;
  }

  Target& target_;
  Runtime jvm_;
  CodeBytes code_;
  const Registers& registers_;
  Place here_;
};

}  // namespace

bool awaits_frames_from_heap(Target& memory, std::uint64_t address) {
  // mov N(%r15), %rsp
  return CodeBytes(memory).has(address, "\x49\x8b\xa7"sv) && !follows_call(memory, address);
}

RuntimeStep step_in_jvm(Target& target, Runtime runtime, Registers& registers) {
  Stepper stepper(target, runtime, registers);
  if (!stepper.step()) {
    return registers.after_call ? stepper.failure() : RuntimeStep{Stop::unknown_code};
  }
  const Rule rule = registers.knows(kRbp) ? stepper.rule : Rule{};
  return_to(stepper.caller, registers);
  return {.rule = rule};
}

}  // namespace callsift::unwinder
