// Starts a program with the agent in it, and with all else as the recorder itself was given it.
#pragma once

#include <sched.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/protocol/entry.hpp"
#include "profiler/protocol/handshake.hpp"
#include "profiler/recorder/signal_relay.hpp"

namespace callsift {

class LaunchError : public std::runtime_error {
 public:
  LaunchError(const std::string& program, int error);
  /// As a shell has it: 127 for a program that is missing, 126 for one that cannot be run.
  int status() const { return status_; }

 private:
  int status_;
};

struct Launched {
  pid_t pid = 0;
  std::uint64_t start_ns = 0;
  protocol::Obstacle obstacle = protocol::Obstacle::none;
};

/// Before anything is opened: none of our files may take the number of a closed standard stream.
void reserve_standard_descriptors();

/// With a null at the end. They point into `command`.
std::vector<char*> exec_arguments(const std::vector<std::string>& command);

/// Becomes the program, with nothing of ours in it. Throws LaunchError.
[[noreturn]] void run_unprofiled(const std::vector<std::string>& command,
                                 const std::optional<cpu_set_t>& affinity);

/// Afterwards the recorder holds none of the program's descriptors except standard error, so that
/// a pipe closes when the program closes it. Throws LaunchError.
Launched launch(const std::vector<std::string>& command, const protocol::Ticket& ticket,
                const protocol::Terms& terms, const SignalRelay& relay,
                const std::optional<cpu_set_t>& affinity);

}  // namespace callsift
