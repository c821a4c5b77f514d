// Recognises the instructions with which HotSpot, V8 and CPython build and drop their frames.
#pragma once

#include "unwinder/target.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

bool follows_call(Target& target, std::uint64_t address);
/// HotSpot's interpreter enters the JVM through a call within its own frame, over one jump.
bool follows_local_call(Target& target, std::uint64_t address);

/// For a place in a prologue, an epilogue or a trampoline. `missing` anywhere else.
Rule rule_spelled_out(Target& target, Frame frame);

/// Whether the next instruction takes the stack pointer from rbp.
bool relies_on_frame_pointer(Target& target, std::uint64_t address);

/// Whether a prologue comes soon after the address, or an epilogue just before it.
bool may_be_outside_frame(Target& target, std::uint64_t address);

/// What pushes and a subtraction reserve from `address` on, as far as they ran before `end`.
std::uint64_t reserved_after(Target& target, std::uint64_t address, std::uint64_t end);

/// How far the nearest prologue before the address moves rsp below rbp. 0 if it sets no rbp.
std::uint64_t reserved_below_frame_pointer(Target& target, std::uint64_t address);

}  // namespace callsift::unwinder
