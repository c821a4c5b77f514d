// Starts and ends the sampling of the calling thread.
#pragma once

#include "profiler/agent/threads/thread_pool.hpp"

namespace callsift::agent {

/// At start-up, and before making a thread: until glibc 2.34, libpthread may be opened at any time.
void watch_thread_exits();

/// Takes over `thread`, and gives it back to the pool when the calling thread exits.
void begin_thread(PooledThread& thread);

/// Stops sampling the calling thread and reports its counts. Its memory stays where it is.
void end_thread();

/// From any thread.
void stop_clocks(ThreadState& thread);

/// In a fork child that has joined the recorder, or failed to. The two clocks were read before.
void continue_thread_after_fork(std::uint64_t born_ns, std::uint64_t cpu_ns);

protocol::ThreadCounts read_thread_counts();

}  // namespace callsift::agent
