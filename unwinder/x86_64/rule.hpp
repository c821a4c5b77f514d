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
  };

  std::int32_t cfa_offset = 0;
  // Where the caller's value was saved, in words from the CFA. 0: the register still holds it.
  std::int8_t rbp_slot = 0;
  std::int8_t rbx_slot = 0;
  Kind kind = Kind::missing;
  bool is_provisional = false;  // not to be cached

  friend bool operator==(const Rule&, const Rule&) = default;
};
static_assert(sizeof(Rule) == 8);

}  // namespace callsift::unwinder
