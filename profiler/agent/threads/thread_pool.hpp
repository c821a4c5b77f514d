// Hands out the memory that a thread needs from us, and takes it back for the next.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/threads/clock_handover.hpp"
#include "profiler/protocol/session_table.hpp"

namespace callsift::agent {

/// Go's handlers run on it too, hence its size.
inline constexpr std::size_t kSignalStackSize = std::size_t{256} << 10;
inline constexpr std::size_t kWalkStackSize = std::size_t{64} << 10;

struct PooledThread : ThreadState {
  // What the creator leaves for the new thread.
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
  std::size_t stack_size = 0;
  std::uint64_t born_ns = 0;
  SignalMask believed_blocked = 0;
  ClockHandover handover;
  protocol::Baton baton{};

  PooledThread* next_free = nullptr;
  PooledThread* next_made = nullptr;
};

/// Null if there is no memory or no slot left.
PooledThread* acquire_thread();
void release_thread(PooledThread& thread);

/// Those that are free too.
void for_each_thread(void (*visit)(PooledThread&));

/// Returns once every sample that has begun is over, or has had ample time.
void await_running_samples();

/// In a fork child: all but `survivor` are free, and every slot has gone with the parent.
void reset_thread_pool(PooledThread* survivor);

/// A slot that no thread will get, or null. Signals must be held.
protocol::Slot* take_spare_slot();

/// Gives `thread` a slot if it has none. False if there is none left.
bool ensure_slot(PooledThread& thread);

}  // namespace callsift::agent
