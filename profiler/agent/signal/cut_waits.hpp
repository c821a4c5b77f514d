// The waits on which a tick has an effect, though it is meant to come only after a call has ended.
#pragma once

#include <ucontext.h>

namespace callsift::agent {

/// A wait in io_uring_enter runs the kernel's deferred work, which sends the tick, and then ends
/// for that signal. If the thread comes from such a wait, this has it go on, and returns true. That
/// can only be nearly right, so the caller must see that no later tick falls in the kernel.
bool continue_ring_wait(ucontext_t& context);

/// The mask of `ppoll` or its like may let our `signal` in. Or a tick goes ahead of the signal that
/// ended the call, and takes away the mask that let that in. This makes the call again, so that it
/// fails only after a handler of the program's has run.
void repeat_masked_wait(int signal, ucontext_t& context);

}  // namespace callsift::agent
