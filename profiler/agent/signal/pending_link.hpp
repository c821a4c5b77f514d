// A thread tells the recorder who last woke it only once it has something else to tell.
#pragma once

#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

/// Signals must be held.
inline void send_pending_link(ThreadState& thread) {
  protocol::Link& link = thread.path.pending;
  if (link.resumed_at == 0) return;
  write_record(*thread.slot, protocol::RecordType::link, link);
  link.resumed_at = link.resumed_ns = 0;
}

}  // namespace callsift::agent
