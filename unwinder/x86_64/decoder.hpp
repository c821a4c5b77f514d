// Reads a module's unwind data through a private copy of libunwind. Linked or opened as usual, it
// would export `_Unwind_*` and `backtrace`, and take over the program's exceptions.
#pragma once

#include <cstdint>

#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// Maps `file`, which is libunwind-x86_64.so.8 of version 1.6 or later. False if it does not decode
/// known rules rightly. Everything below is safe in a signal handler, in one thread at a time.
bool attach_libunwind(int file);

bool is_in_libunwind(std::uint64_t address);

/// What the module's unwind data says, and nothing else.
RuleSpan written_rule(Target& target, const CodeModule& module, Frame frame);

/// That, or what a few known instructions show where the data is missing or cannot say.
Rule decode_rule(Target& target, const CodeModule& module, Frame frame);

/// Of the function that holds `frame`. Empty if it has no unwind data.
CodeRange function_range(Target& target, const CodeModule& module, Frame frame);

/// Has libunwind itself move `registers` from `frame` to its caller. If it cannot, says why in
/// `stop` and leaves them alone.
bool step_through_libunwind(Target& target, const CodeModule& module, Frame frame,
                            Registers& registers, Stop& stop);

}  // namespace callsift::unwinder
