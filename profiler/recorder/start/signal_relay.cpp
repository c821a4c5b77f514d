#include "profiler/recorder/start/signal_relay.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "profiler/protocol/descriptors.hpp"

namespace callsift {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// Nothing in a signal says whether it was sent to the group. So a second member of the group does
// nothing but answer, for a signal, whether it got that too.
[[noreturn]] void be_witness(int line) {
  prctl(PR_SET_NAME, "signal-witness");
  dup2(line, 0);
  protocol::close_descriptors_from(1);
  for (int signal = 0; read(0, &signal, sizeof signal) == sizeof signal;) {
    const sigset_t wanted = set_of({signal});
    const timespec moment{0, 20'000'000};
    const bool came = sigtimedwait(&wanted, nullptr, &moment) == signal;
    if (write(0, &came, sizeof came) != sizeof came) break;
  }
  _exit(0);
}

}  // namespace

SignalRelay::SignalRelay() {
  sigset_t taken = set_of({SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGWINCH, SIGPIPE, SIGXFSZ});
  for (int signal = SIGRTMIN; signal <= SIGRTMIN + 16; ++signal) sigaddset(&taken, signal);
  sigprocmask(SIG_BLOCK, &taken, &inherited_mask_);
  const struct sigaction by_default {};  // if it were ignored, there would be no status to wait for
  sigaction(SIGCHLD, &by_default, &inherited_child_action_);
  signals_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  std::array<int, 2> line{};
  if (!signals_ || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, line.data()) != 0) {
    throw_errno("cannot listen for signals");
  }
  witness_line_ = Descriptor(line[0]);
  const Descriptor other_end(line[1]);
  const timeval patience{.tv_sec = 1};
  setsockopt(witness_line_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  // With no exit signal, it is not among the children that `wait` waits for.
  witness_ = static_cast<pid_t>(syscall(SYS_clone, 0, 0, 0, 0, 0));
  if (witness_ == 0) be_witness(other_end.get());
}

SignalRelay::~SignalRelay() {
  if (witness_ <= 0) return;
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, __WCLONE);
}

void SignalRelay::restore() const {
  sigaction(SIGCHLD, &inherited_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
}

bool SignalRelay::reached_whole_group(int signal) const {
  bool came = false;
  return send(witness_line_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         recv(witness_line_.get(), &came, sizeof came, 0) > 0 && came;
}

bool SignalRelay::pass_on(pid_t program) {
  bool asks_for_end = false;
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) == sizeof info;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD || signal == SIGPIPE || signal == SIGXFSZ) continue;
    asks_for_end |= signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
    if (program == 0) continue;
    const bool has_it = reached_whole_group(signal) && getpgid(program) == getpgrp();
    if (!has_it && std::cmp_not_equal(info.ssi_pid, program)) kill(program, signal);
  }
  return asks_for_end;
}

}  // namespace callsift
