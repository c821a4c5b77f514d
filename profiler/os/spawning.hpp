// Starts processes: a program, or a copy of this one that makes a single call.
#pragma once

#include <sched.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/os/descriptor.hpp"

namespace callsift {

/// A call in a child process, where it may crash, be killed or `exec`. Its result comes through a
/// pipe, since there is no status to wait for where SIGCHLD is ignored.
class ForkedCall {
 public:
  /// `call` must not throw.
  explicit ForkedCall(const std::function<std::int64_t()>& call) noexcept;

  /// Negative if no child could be started, and then errno says why.
  pid_t pid() const { return pid_; }
  /// Waits for it. Nothing if the call never returned.
  std::optional<std::int64_t> result() const;
  /// Waits for the child to end.
  void reap() const;

 private:
  Descriptor result_;
  pid_t pid_ = -1;
};

class LaunchError : public std::runtime_error {
 public:
  LaunchError(const std::string& program, int error);
  /// As a shell has it: 127 for a program that is missing, 126 for one that cannot be run.
  int status() const { return status_; }

 private:
  int status_;
};

/// Searches PATH. Returns only if it fails, with the error.
int become_program(const std::vector<std::string>& command,
                   const std::optional<cpu_set_t>& affinity);

/// The same, but throws LaunchError.
[[noreturn]] inline void become_program_or_throw(const std::vector<std::string>& command,
                                                 const std::optional<cpu_set_t>& affinity) {
  throw LaunchError(command.front(), become_program(command, affinity));
}

/// Before anything is opened: none of our files may take the number of a closed standard stream.
void reserve_standard_descriptors();

/// Puts /dev/null in the place of each descriptor that this process inherited, but standard error.
void close_inherited_files();

}  // namespace callsift
