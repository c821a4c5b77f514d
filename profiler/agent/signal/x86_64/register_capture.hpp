// Sends a sample's registers and the code round it, from which the recorder works out the data in
// use.
#pragma once

#include <sys/ucontext.h>

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// Sends nothing if the ring is full.
void send_registers(ThreadState& thread, const ucontext_t& context, std::uint64_t time_ns);

}  // namespace callsift::agent
