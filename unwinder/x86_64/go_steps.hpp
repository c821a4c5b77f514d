// Steps out of those frames of Go's runtime whose callers no plain rule finds, mostly because they
// lie on another stack.
#pragma once

#include <cstdint>

#include "unwinder/target.hpp"

namespace callsift::unwinder {

enum class GoStep : std::uint8_t {
  // The runtime planted the "return address", which is no call's. `cfa_offset` counts from rsp.
  planted,
  // These two run on the thread's stack for a goroutine, which has saved its stack pointer.
  // `cfa_offset` is where a thread keeps its goroutine, or 0 if that is not known.
  on_system_stack,
  growing_stack,
  // A call of C. The goroutine is at `cfa_offset` from rsp, and the depth of its stack below that.
  calling_c,
  // Around `vfork`, whose child would overwrite the return address.
  returns_to_r12,
};

/// `has_frame`: the function saved rbp just below its return address.
constexpr Rule go_rule(GoStep step, std::int32_t offset, bool has_frame) {
  return {.cfa_offset = offset,
          .rbp_slot = static_cast<std::int8_t>(has_frame ? -2 : 0),
          .kind = Rule::Kind::go,
          .base = static_cast<std::uint8_t>(static_cast<unsigned>(step) & 15)};
}

constexpr bool is_go_step(Rule rule, GoStep step) {
  return rule.kind == Rule::Kind::go && rule.base == static_cast<unsigned>(step);
}

/// If it fails, `registers` are as they were.
bool step_in_go(Target& target, Rule rule, Registers& registers, Stop& stop);

/// How much of the stack, from `begin`, a walk needs before the frame pointers can take over.
std::size_t words_to_frame_pointer(const Registers& registers, std::uint64_t begin);

/// The return addresses to which the frame pointers lead, as the kernel would list them.
std::size_t follow_frame_pointers(Target& target, const Registers& registers,
                                  std::span<std::uint64_t> addresses);

}  // namespace callsift::unwinder
