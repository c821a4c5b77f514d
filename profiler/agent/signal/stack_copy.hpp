// Sends the recorder the rest of a stack that the agent lacks a rule for.
#pragma once

#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/target.hpp"

namespace callsift::agent {

/// `registers` are those of the last frame that was found. `window` is empty off the thread's own
/// stack. Leaves most of the ring free, and sends less or nothing if it must.
void send_stack_copy(protocol::Slot& slot, const unwinder::Registers& registers,
                     unwinder::StackWindow window);

}  // namespace callsift::agent
