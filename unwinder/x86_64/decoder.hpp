// Reads a module's unwind data through libunwind. The library is loaded, never linked: Debian's
// exports `_Unwind_*` and `backtrace`, and would take over the program's exceptions.
#pragma once

#include <cstdint>

#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// To be opened with RTLD_NOW | RTLD_LOCAL.
inline constexpr const char* kLibunwindName = "libunwind-x86_64.so.8";

/// Takes the handle of the opened library, once, while no other thread could be opening files.
/// False if it lacks what we need. Everything below is safe in a signal handler.
bool attach_libunwind(void* library);

/// False if this libunwind lays its rows out in an unknown way. Every rule is then `elaborate`.
bool rows_are_understood();

Rule decode_rule(Target& target, const CodeModule& module, Frame frame);

/// The address at which the function that holds `frame` begins, or 0.
std::uint64_t function_start(Target& target, const CodeModule& module, Frame frame);

/// Has libunwind itself move `registers` from `frame` to its caller. If it cannot, says why in
/// `stop` and leaves them alone.
bool step_through_libunwind(Target& target, const CodeModule& module, Frame frame,
                            Registers& registers, Stop& stop);

}  // namespace callsift::unwinder
