// Times the turns of a thread's event loop: the stretches between its calls of `poll` or the like.
// A call that lies deeper on the stack than the loop's own is a wait inside a turn.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// A thread that uses `epoll` has its loop there, and polls only for single descriptors.
enum class Poller : std::uint8_t { plain, epoll };

/// On entering such a call, whose frame lies at `depth`. False if it is not the loop's.
bool end_turn(ThreadState& thread, Poller poller, std::uint64_t depth, std::uint64_t now);

inline void begin_turn(ThreadState& thread, std::uint64_t now) {
  thread.slot->turn_began_at.store(now, std::memory_order_relaxed);
}

}  // namespace callsift::agent
