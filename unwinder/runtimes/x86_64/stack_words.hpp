// What the steps out of runtimes' frames share: reading the stack, and handing over a caller.
#pragma once

#include "unwinder/runtimes/x86_64/steps.hpp"

namespace callsift::unwinder {

inline constexpr Rule kByFramePointer{
    .cfa_offset = 16, .rbp_slot = -2, .kind = Rule::Kind::from_rbp};

struct Place {
  std::uint64_t rip = 0;
  std::uint64_t rsp = 0;
  std::uint64_t rbp = 0;  // 0 if it is not known
};

inline std::uint64_t value_or_zero(const Registers& registers, unsigned number) {
  return registers.knows(number) ? registers.value[number] : 0;
}

inline Place place_of(const Registers& registers) {
  return {registers.value[kRip], registers.value[kRsp], value_or_zero(registers, kRbp)};
}

/// Nothing says where generated code keeps any other register.
inline void return_to(Place caller, Registers& registers) {
  const bool knows_rbp = registers.knows(kRbp) || caller.rbp != 0;
  registers.known = 0;
  registers.after_call = true;
  registers.set(kRip, caller.rip);
  registers.set(kRsp, caller.rsp);
  if (knows_rbp) registers.set(kRbp, caller.rbp);
}

class StackWords {
 public:
  explicit StackWords(Target& target) : target_(target) {}

  /// 0 if it cannot be read.
  [[gnu::no_sanitize_address]] std::uint64_t word(std::uint64_t address) {
    const StackWindow& stack = target_.stack;
    std::uint64_t found = 0;
    if (const std::uint64_t offset = address - stack.begin;
        offset < stack.size && stack.size - offset >= sizeof found) {
      __builtin_memcpy(&found, stack.bytes + offset, sizeof found);
    } else if (!target_.read(address, found)) {
      has_missed_ = true;
      return 0;
    }
    return found;
  }

  /// The caller, if the two words before `end` are its rbp and the return address.
  Place frame_ending_at(std::uint64_t end) { return {word(end - 8), end, word(end - 16)}; }

  /// Whether the address may lie in the frame that begins at `rsp`.
  static bool is_above(std::uint64_t address, std::uint64_t rsp) {
    constexpr std::uint64_t kLargestFrame = 1 << 20;
    return address % 8 == 0 && address - rsp < kLargestFrame;
  }

  bool has_missed() const { return has_missed_; }
  /// Where a copy of the stack has ended, the walk may be taken up again.
  RuntimeStep failure() const {
    return {has_missed_ ? Stop::unreadable_memory : Stop::unknown_code};
  }

 private:
  Target& target_;
  bool has_missed_ = false;
};

}  // namespace callsift::unwinder
