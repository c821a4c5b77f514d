// Starts a program with the agent in it, and with all else as the recorder itself was given it.
#pragma once

#include "profiler/os/spawning.hpp"
#include "profiler/protocol/entry.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/recorder/start/signal_relay.hpp"

namespace callsift {

struct Launched {
  pid_t pid = 0;
  std::uint64_t start_ns = 0;
  protocol::Obstacle obstacle = protocol::Obstacle::none;
};

/// Afterwards the recorder holds none of the program's descriptors except standard error, so that
/// a pipe closes when the program closes it. Throws LaunchError.
Launched launch(const std::vector<std::string>& command, const protocol::Ticket& ticket,
                const protocol::Terms& terms, const SignalRelay& relay,
                const std::optional<cpu_set_t>& affinity);

}  // namespace callsift
