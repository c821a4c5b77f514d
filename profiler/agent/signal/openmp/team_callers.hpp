// Tells the recorder who opened the OpenMP parallel region in which this thread is a worker.
#pragma once

#include "profiler/agent/signal/thread_state.hpp"

namespace callsift::agent {

extern constinit std::array<protocol::Team, protocol::kMostTeams> teams;

bool send_callers_of_team(ThreadState& thread);

/// Before each stack. If it fails, the ring is full, and that stack must not be sent.
inline bool send_team_callers(ThreadState& thread) {
  return thread.slot->membership.team.load(std::memory_order_relaxed) == 0 ||
         send_callers_of_team(thread);
}

}  // namespace callsift::agent
