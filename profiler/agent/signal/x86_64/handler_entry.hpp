// Starts a handler of the program's on the stack where it would have run without us, though the
// kernel has put its signal frame on ours.
#pragma once

#include <atomic>

#include "profiler/agent/signal/system_call.hpp"

namespace callsift::agent {

using HandlerFunction = void (*)(int, siginfo_t*, void*);

struct ProgramHandler {
  HandlerFunction function;
  SignalMask blocks;  // besides what was blocked already
  bool wants_alternate_stack;
};

/// Go asks the kernel itself for each thread's alternate stack, finds ours, and relies on it. Null
/// if the process has no Go in it.
extern constinit std::atomic<HandlerFunction> handler_of_go;

/// In a handler of ours, with all signals blocked. Moves the signal frame, and changes `context` so
/// that our return enters `handler` there. False if the frame has to stay, and nothing was done.
bool enter_on_return(const ProgramHandler& handler, int signal, siginfo_t& info,
                     ucontext_t& context);

/// Otherwise, gives the thread the mask with which the caller is to call the handler.
void prepare_call_in_place(const ProgramHandler& handler, const ucontext_t& context);

}  // namespace callsift::agent
