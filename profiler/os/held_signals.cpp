#include "profiler/os/held_signals.hpp"

namespace callsift {

HeldSignals::HeldSignals() {
  ::sigemptyset(&held_);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&held_, signal);  // as under nohup
  }
  ::sigaddset(&held_, SIGCHLD);
  // Were it ignored, children would vanish with their status.
  const struct sigaction by_default {};
  ::sigaction(SIGCHLD, &by_default, &original_child_action_);
  ::sigprocmask(SIG_BLOCK, &held_, &original_mask_);
}

HeldSignals::~HeldSignals() { release(); }

std::optional<siginfo_t> HeldSignals::wait(std::chrono::nanoseconds limit) const {
  const timespec timeout{limit.count() / std::nano::den, limit.count() % std::nano::den};
  siginfo_t info{};
  const int signal = ::sigtimedwait(&held_, &info, &timeout);
  return signal > 0 && signal != SIGCHLD ? std::optional(info) : std::nullopt;
}

void HeldSignals::release() const {
  ::sigaction(SIGCHLD, &original_child_action_, nullptr);
  ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

}  // namespace callsift
