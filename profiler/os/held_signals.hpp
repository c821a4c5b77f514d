// Holds back the signals that would end this process, so that it can first stop the program and
// remove its temporary files.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>

namespace callsift {

/// Create it before anything that needs cleaning up. A signal that came meanwhile, and was not
/// taken, ends the process when this is destroyed.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  /// Waits until a child changes state, `limit` passes, or an ending signal comes, which it takes.
  std::optional<siginfo_t> wait(std::chrono::nanoseconds limit) const;

  /// Gives a forked child the signal state that this process was started with.
  void release() const;

 private:
  sigset_t held_{};
  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
};

}  // namespace callsift
