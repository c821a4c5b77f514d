// Talks to the recorder, and maps the memory that it shares with us.
#pragma once

#include <string_view>

#include "profiler/protocol/handshake.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift::agent {

/// Returns the shared memory, or null if there is no recorder, or it will not have us. Takes up the
/// libunwind that comes with it, and sets `process.can_unwind` if that worked.
protocol::Header* join_recorder(const protocol::Ticket& ticket, protocol::Reply& reply,
                                bool is_starting);

/// Waits, for a bounded time, until the recorder has written its files.
void await_files(const protocol::Ticket& ticket);

/// Returns once the recorder has acted on it.
void tell_recorder(const protocol::Ticket& ticket, protocol::Request::Kind kind);

/// Maps the next thread's slot, or returns null. One thread at a time.
protocol::Slot* map_next_slot();

/// Writes to the program's standard error.
void say(std::string_view text);

}  // namespace callsift::agent
