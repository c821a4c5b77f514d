// How to get from one frame to its caller, in eight bytes.
#pragma once

#include <cstdint>

namespace callsift::unwinder {

struct Rule {
  enum class Kind : std::uint8_t {
    // The caller's stack pointer (the CFA) is a register plus `cfa_offset`, and the return address
    // lies just below it.
    from_rsp,
    from_rbp,
    from_rbx,
    root,
    signal_frame,  // the stack holds the interrupted registers
    elaborate,     // too rare to keep: libunwind evaluates it each time
    missing,
    broken,
    // For assembly that realigns its stack, and keeps the old pointer elsewhere.
    from_register,  // like the first three, from register `base`
    from_slot,      // the same, from a word in memory: see `Rule::through_slot`
    go,             // see go_steps.hpp
  };

  /// As the slot of a guess: the caller's value is nowhere that a rule can name.
  static constexpr std::int8_t kLost = 1;

  std::int32_t cfa_offset = 0;
  // Where the caller's value was saved, in words from the CFA. 0: the register still holds it.
  std::int8_t rbp_slot = 0;
  std::int8_t rbx_slot = 0;
  Kind kind = Kind::missing;
  std::uint8_t base : 4 = 0;      // a register's DWARF number
  std::uint8_t is_guess : 1 = 0;  // worked out from instructions, so each use is checked
  // It saves no register but rbp and rbx, so any other that its caller relies on is still in place.
  std::uint8_t keeps_registers : 3 = 0;

  /// The CFA is the word at `slot` bytes from a register, plus `added`. Both are whole words, the
  /// first under 64 MiB and the second from 0 to 2,040.
  static constexpr Rule through_slot(std::uint8_t base, std::int32_t slot, std::int32_t added) {
    return {.cfa_offset = slot / 8 * 256 + added / 8,
            .kind = Kind::from_slot,
            .base = static_cast<std::uint8_t>(base & 15)};
  }
  constexpr std::int64_t slot() const { return std::int64_t{cfa_offset >> 8} * 8; }
  constexpr std::int64_t added_to_slot() const { return std::int64_t{cfa_offset & 255} * 8; }

  friend bool operator==(const Rule&, const Rule&) = default;
};
static_assert(sizeof(Rule) == 8);

/// A rule, and the addresses for which it holds. A caller is looked up inside its call.
struct RuleSpan {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Rule rule;
};

}  // namespace callsift::unwinder
