// Walks the thread's stack and sends it, as a change to the stack that was sent before.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"
#include "unwinder/walk.hpp"

namespace callsift::agent {

/// Runs `work` on the thread's walk stack, unless that is in use. All signals must be blocked.
void run_on_walk_stack(ThreadState& thread, void (*work)(void*), void* argument);

template <class Work>
void run_on_walk_stack(ThreadState& thread, Work work) {
  run_on_walk_stack(
      thread, [](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
}

/// Walks the stack, or with stacks off takes only the innermost frame. A `callee` other than 0
/// is the address of a function to show on top of the stack.
unwinder::Walk capture_stack(ThreadState& thread, unwinder::Registers& registers,
                             std::uint64_t callee = 0);

/// In place of a walk: `function` alone, with a depth of 0.
void capture_only(ThreadState& thread, std::uint64_t function);

/// Sends `record`, which holds `change`, followed by the captured stack. False if the ring is full.
bool send_with_stack(ThreadState& thread, unwinder::Walk walk, protocol::RecordHeader& record,
                     protocol::StackChange& change);

}  // namespace callsift::agent
