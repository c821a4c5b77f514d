// Under a bare LD_PRELOAD: starts a recorder that the program cannot notice.
#pragma once

#include "profiler/protocol/handshake.hpp"

namespace callsift::agent {

/// Makes a ticket, puts it in the environment, and starts a recorder that answers to it.
/// Says why and returns false if it cannot.
bool launch_recorder(protocol::Ticket& ticket);

}  // namespace callsift::agent
