// Instructions that say how to unwind them, whatever the module's unwind data says.
#pragma once

#include "unwinder/target.hpp"

namespace callsift::unwinder {

/// The two instructions through which a signal handler returns to the kernel.
bool is_signal_trampoline(Target& target, Frame frame);

/// Where the function of a Boost.Context fiber would return to. It has no unwind data.
bool is_end_of_boost_fiber(Target& target, Frame frame);

/// The same for a fiber of glibc's `makecontext`.
bool is_end_of_context(Target& target, Frame frame);

/// A `ret`, or a PLT stub's jump: the return address is on top of the stack. lld writes no unwind
/// data for its stubs.
bool is_about_to_leave(Target& target, Frame frame);

}  // namespace callsift::unwinder
