#include "profiler/recorder/process/exit_watch.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "model/signals.hpp"
#include "profiler/os/descriptor_budget.hpp"
#include "profiler/os/proc_files.hpp"

namespace callsift {
namespace {

// The first version of the kernel's `pidfd_info`, which older headers lack.
struct PidfdInfo {
  std::uint64_t mask;
  std::array<std::uint32_t, 13> identity;
  std::int32_t exit_code;
};
static_assert(sizeof(PidfdInfo) == 64);

std::optional<int> status_once_reaped(int pidfd) {
  constexpr std::uint64_t kExitCode = 1 << 3;
  PidfdInfo info{.mask = kExitCode};
  if (ioctl(pidfd, _IOWR(0xFF, 11, PidfdInfo), &info) != 0 || (info.mask & kExitCode) == 0) {
    return std::nullopt;
  }
  return info.exit_code;
}

std::optional<int> status_of_zombie(pid_t pid) {
  const std::optional<TaskState> state = read_state({pid, pid});
  return state ? state->wait_status : std::nullopt;
}

}  // namespace

ExitWatch::ExitWatch(pid_t pid, Descriptor pidfd) : pid_(pid), process_(std::move(pidfd)) {
  if (!process_) process_ = open_pidfd(pid);
  process_ = kept_if_spare(std::move(process_), Worth::watches_process);
}

bool ExitWatch::has_ended_unheard() const {
  if (process_) return false;
  const std::optional<TaskState> state = read_state({pid_, pid_});
  // A first thread that has left before the others is a zombie too.
  return state ? state->is_zombie && state->threads <= 1 : kill(pid_, 0) != 0 && errno == ESRCH;
}

std::optional<int> ExitWatch::wait_status() const {
  std::optional<int> status = status_once_reaped(process_.get());
  if (!status) status = status_of_zombie(pid_);
  if (!status) status = status_once_reaped(process_.get());  // as it may be by now
  return status;
}

int ExitWatch::killing_signal() const {
  const std::optional<int> status = wait_status();
  return status && WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
}

std::string describe_signal(int signal) {
  return fmt::format("{} ({})", signal_name(signal), ::strsignal(signal));
}

}  // namespace callsift
