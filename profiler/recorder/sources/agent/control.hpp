// Tells a running recorder to start or stop sampling.
#pragma once

#include <sys/types.h>

#include <string>

#include "profiler/protocol/handshake.hpp"

namespace callsift {

/// `pid` is the recorder's, or that of any process in its recording. Returns the recording's path
/// once the change has been made and the file is up to date. Throws, naming the cause.
std::string control_recording(pid_t pid, bool starts);

/// Lets that find this recorder even if no agent has shared memory with it.
void post_signpost(const protocol::Ticket& ticket);

}  // namespace callsift
