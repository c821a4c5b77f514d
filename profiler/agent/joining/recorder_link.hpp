// Joins the recording, and maps the memory that we share with the recorder.
#pragma once

#include "profiler/agent/joining/recorder_connection.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift::agent {

struct Joined {
  protocol::Header* header = nullptr;  // null if it failed, for the reason below
  protocol::Trouble failure = protocol::Trouble::child_out_of_reach;
  protocol::Sampling sampling;
};

/// As a rule this waits for nothing: it hands memory to the recorder, which finds it when it next
/// looks. If `terms` are not yet known, it asks for them. Takes up libunwind, and sets
/// `process.can_unwind` if that worked.
Joined join_recorder(const protocol::Ticket& ticket, protocol::Terms& terms, bool is_starting);

/// Waits, for a bounded time and not if the recorder is stopped, until it has written its files.
void await_files(const protocol::Ticket& ticket, const protocol::Terms& terms);

/// Before this thread runs a program that the agent cannot enter. Waits briefly for the recorder to
/// open its clocks, and says whether it has. Safe in a `vfork` child.
bool ask_for_stand_in(const protocol::Ticket& ticket, const protocol::Terms& terms);

void tell_recorder(const protocol::Ticket& ticket, protocol::Request::Kind kind);

/// Maps the next thread's slot, or returns null. One thread at a time.
protocol::Slot* map_next_slot();

}  // namespace callsift::agent
