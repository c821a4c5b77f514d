// Starts a program with the agent in it, and with all else as the recorder itself was given it.
#pragma once

#include <functional>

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

struct LaunchPlan {
  const protocol::Ticket& ticket;
  const protocol::Terms* terms = nullptr;  // null to keep the agent out
  std::optional<cpu_set_t> affinity;
  /// Is called, before the program starts, if the agent will not be in it. If it throws, the
  /// program never does.
  std::function<void(pid_t)> without_agent;
};

/// Afterwards the recorder holds none of the program's descriptors except standard error, so that
/// a pipe closes when the program closes it. Throws LaunchError.
Launched launch(const std::vector<std::string>& command, const LaunchPlan& plan,
                const SignalRelay& relay);

}  // namespace callsift
