// Finds a thread through which to look at a process. Once its first thread has exited, /proc shows
// no memory, root or executable under the process's own number.
#pragma once

#include <optional>

#include "profiler/os/proc_files.hpp"

namespace callsift {

/// The first thread if it is alive. None for a zombie, or a process that is gone.
std::optional<Task> live_thread(pid_t pid);

}  // namespace callsift
