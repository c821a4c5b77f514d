#include "profiler/recorder/exit_watch.hpp"

#include <sys/syscall.h>

#include <csignal>

#include "profiler/recorder/proc_files.hpp"

namespace callsift {

ExitWatch::ExitWatch(pid_t pid)
    : pid_(pid), process_(static_cast<int>(syscall(__NR_pidfd_open, pid, 0))) {}

bool ExitWatch::has_ended_unheard() const {
  if (process_) return false;
  const std::optional<TaskState> state = read_state({pid_, pid_});
  // A first thread that has left before the others is a zombie too.
  return state ? state->is_zombie && state->threads <= 1 : kill(pid_, 0) != 0 && errno == ESRCH;
}

}  // namespace callsift
