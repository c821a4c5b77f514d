// Tells when a process that need not be our child has ended, and how.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "profiler/os/descriptor.hpp"

namespace callsift {

class ExitWatch {
 public:
  /// `pidfd` may be none.
  ExitWatch(pid_t pid, Descriptor pidfd);

  /// Becomes readable at the end. -1 before Linux 5.3, and in some sandboxes.
  int descriptor() const { return process_.get(); }
  /// Where there is no descriptor, this must be asked now and then. Where there is, it is false.
  bool has_ended_unheard() const;
  /// Once it has ended: the signal that killed it, or 0. Before Linux 6.15 that is known only until
  /// its parent has waited for it.
  int killing_signal() const;
  /// The same for its whole status, as `wait` gives it.
  std::optional<int> wait_status() const;

 private:
  pid_t pid_;
  Descriptor process_;
};

/// "SIGSEGV (Segmentation fault)"
std::string describe_signal(int signal);
inline std::string describe_killing(int signal) {
  return "was killed by " + describe_signal(signal);
}

}  // namespace callsift
