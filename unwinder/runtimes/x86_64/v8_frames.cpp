#include "unwinder/runtimes/x86_64/stack_words.hpp"
#include "unwinder/x86_64/code_bytes.hpp"
#include "unwinder/x86_64/prologues.hpp"

namespace callsift::unwinder {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPrologue = "\x55\x48\x89\xe5"sv;
constexpr std::string_view kEpilogue = "\x48\x8b\xe5\x5d"sv;

// The word below rbp says what a frame is: a function's has a pointer to its context there, which
// is odd, and any other has twice the number of its type.
bool is_of_function(std::uint64_t mark) { return mark % 2 == 1 && mark >> 16 != 0; }
bool is_of_entry(std::uint64_t mark) { return mark == 2 || mark == 4; }
bool is_frame_mark(std::uint64_t mark) { return is_of_function(mark) || (mark != 0 && mark < 128); }

// Every frame of V8's has rbp set. But much of its code runs without a frame, and rbp is then the
// caller's. So the question is only whether a return address lies nearer than the one above rbp.
class Stepper : StackWords {
 public:
  Stepper(Target& target, Runtime runtime, const Registers& registers)
      : StackWords(target),
        target_(target),
        memory_(*runtime.memory),
        registers_(registers),
        here_(place_of(registers)),
        code_(memory_at(here_.rip - 1)) {}

  RuntimeStep step(Place& caller) {
    const auto [rip, rsp, rbp] = here_;
    const bool was_interrupted = !registers_.after_call;
    if (!registers_.knows(kRbp)) return {Stop::unknown_register};
    const std::uint64_t top = word(rsp);
    if (was_interrupted && top == rbp && code_.has(rip - 1, kPrologue)) {
      caller = frame_ending_at(rsp + 16);
      return is_return(caller.rip) ? RuntimeStep{} : failure();
    }
    if (!is_above(rbp, rsp)) return failure();
    // Moving arguments about leaves a copy of the address that this frame is returned to.
    if (rbp != rsp && (was_interrupted || top != rip) && is_return(top) && !may_be_leftover()) {
      caller = {top, rsp + 8, rbp};
      return {};
    }
    if (const std::uint64_t popped = was_interrupted ? popped_return_address() : 0) {
      caller = {popped, rsp, rbp};
      return {};
    }
    const std::uint64_t mark = rbp == rsp ? 0 : word(rbp - 8);
    caller = frame_ending_at(rbp + 16);
    // Regular expressions are compiled to code that has no mark, and lies in no file.
    const bool is_in_file = target_.module_at(rip - 1) != nullptr;
    if ((is_in_file && rbp != rsp && !is_frame_mark(mark)) || !is_code(caller.rip))
      return failure();
    return {.rule = kByFramePointer, .may_leave_runtime = is_of_entry(mark)};
  }

 private:
  Target& memory_at(std::uint64_t address) {
    return target_.module_at(address) != nullptr ? target_ : memory_;
  }

  // Objects' addresses are odd, small integers have their high half alone, and frames are above.
  bool is_return(std::uint64_t address) {
    return address >> 16 != 0 && address >> 47 == 0 && address << 32 != 0 &&
           !is_above(address, here_.rsp) && lies_in_code(address) &&
           follows_call(memory_at(address - 1), address);
  }

  /// Until the recorder has told of it, new code is known by lying near code.
  bool lies_in_code(std::uint64_t address) {
    constexpr std::uint64_t kCodeRange = 128 << 20;
    if (target_.module_at(address - 1) != nullptr || target_.is_generated_code(address - 1)) {
      return true;
    }
    const auto is_near = [&](std::uint64_t code) {
      return address - code + kCodeRange < 2 * kCodeRange && target_.module_at(code) == nullptr;
    };
    // Data lies as near, so the call must be one of the two that V8's own code mostly makes.
    CodeBytes code(memory_);
    return (is_near(here_.rip) || !target_.has_generated_code()) &&
           ((code.byte(address - 5) == 0xe8 &&
             is_near_call(static_cast<std::int32_t>(code.number(address - 4)))) ||
            code.has(address - 2, "\xff\xd1"sv));
  }
  static bool is_near_call(std::int32_t distance) {
    return distance > -(128 << 20) && distance < (128 << 20) && distance % 256 != 0;
  }

  /// To deoptimise a function, V8 has its callee return elsewhere than after a call.
  bool is_code(std::uint64_t address) {
    return target_.module_at(address - 1) != nullptr || target_.is_generated_code(address - 1) ||
           follows_call(memory_, address);
  }

  /// Whether the top of the stack is room that this code has reserved, and perhaps not yet used.
  bool may_be_leftover() {
    constexpr std::uint64_t kFurthestPrologue = 1 << 14, kLongestPushes = 12;
    const auto [rip, rsp, rbp] = here_;
    if (word(rbp - 16) == rsp) return true;  // a frame that leads out to C++ notes its own end
    if (awaits_its_frame() || (!registers_.after_call && is_plainly_outside_frame())) return false;
    const std::uint64_t mark = word(rbp - 8);
    for (std::uint64_t at = rip - 1; rip - at < kFurthestPrologue; --at) {
      const int byte = code_.byte(at);
      if (byte < 0 || (byte == 0xcc && code_.has(at - 2, "\xcc\xcc"sv))) return false;  // padding
      if (byte == 0x55 && code_.has(at, kPrologue)) {
        const bool has_its_mark = code_.byte(at + 4) != 0x6a ||  // push $MARK
                                  static_cast<std::uint64_t>(code_.byte(at + 5)) == mark;
        return has_its_mark && reserved_after(memory_at(at), at + 4, rip) == rbp - rsp;
      }
      // Code that takes over a running loop has no prologue, and only enlarges the frame.
      const std::uint32_t room = byte == 0x48 ? code_.constant(at, kSubRsp) : 0;
      if (room == 0 || !is_of_function(mark)) continue;
      bool is_of_prologue = false;
      for (std::uint64_t back = 4; back <= kLongestPushes; ++back) {
        is_of_prologue = is_of_prologue || code_.has(at - back, kPrologue);
      }
      const int before = code_.byte(at - 1);
      if (!is_of_prologue && (room > 16 || before == 0xcc || before == 0x50)) return true;
    }
    return true;  // only a function is so long
  }

  /// Baseline code has a built-in function make its frame: mov $SIZE, %ebx; movabs $CODE, %r12;
  /// call
  bool awaits_its_frame() {
    constexpr std::uint64_t kLongest = 22;
    for (std::uint64_t at = here_.rip; here_.rip - at <= kLongest; --at) {
      if (code_.byte(at) == 0xbb && code_.has(at + 5, "\x49\xbc"sv)) return true;
    }
    return false;
  }

  bool is_plainly_outside_frame() {
    const std::uint64_t rip = here_.rip;
    constexpr std::uint64_t kLongestCheck = 32, kLongestExit = 24;
    // A function first checks that it is still to be used.
    for (std::uint64_t ahead = 0; ahead < kLongestCheck; ++ahead) {
      if (code_.has(rip + ahead, kPrologue)) return true;
    }
    // After the epilogue: cmp $N, %rcx; jg; ret; and then pop %r10, to drop further arguments
    const std::uint64_t reach = code_.has(rip, "\x41\x5a"sv) ? kLongestExit : 8;
    for (std::uint64_t back = 4; back <= reach; ++back) {
      if (code_.has(rip - back, kEpilogue)) return true;
    }
    return code_.byte(rip) == 0xc3 || code_.byte(rip) == 0xc2;
  }

  /// While arguments are added or dropped, it is in a register: popped lately, and soon pushed.
  std::uint64_t popped_return_address() {
    constexpr std::uint64_t kReach = 160;
    constexpr std::uint8_t kEncodings[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    const std::uint64_t rip = here_.rip;
    for (unsigned number = 0; number < kRip; ++number) {
      const std::uint64_t address = value_or_zero(registers_, number);
      if (number == kRsp || number == kRbp || rip - address < kReach) continue;
      const int encoding = kEncodings[number];
      const auto has = [&](int opcode, std::uint64_t begin) {
        for (std::uint64_t at = begin; at < begin + kReach; ++at) {
          if (code_.byte(at) == opcode + encoding % 8 &&
              (code_.byte(at - 1) == 0x41) == (encoding >= 8)) {
            return true;
          }
        }
        return false;
      };
      // One that an earlier callee has left there leads to where the frame's own does.
      if (target_.is_generated_code(address) || target_.module_at(address) != nullptr) {
        if (has(0x58, rip - kReach) && has(0x50, rip) && is_return(address) &&
            word(here_.rbp + 8) != address) {
          return address;
        }
      }
    }
    return 0;
  }

  Target& target_;
  Target& memory_;
  const Registers& registers_;
  const Place here_;
  CodeBytes code_;
};

}  // namespace

RuntimeStep step_in_v8(Target& target, Runtime runtime, Registers& registers) {
  Place caller;
  const RuntimeStep step = Stepper(target, runtime, registers).step(caller);
  if (step.stop == Stop::not_walked) return_to(caller, registers);
  return step;
}

}  // namespace callsift::unwinder
