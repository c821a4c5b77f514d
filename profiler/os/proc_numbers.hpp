// /proc numbers processes as the PID namespace that mounted it does, and that need not be ours, as
// after `unshare --pid`. Our number would then name a stranger, so every path is made here.
#pragma once

#include <sys/types.h>

#include <string>

namespace callsift {

/// A thread as the recorder's PID namespace numbers it.
struct Task {
  pid_t pid = 0;
  pid_t tid = 0;
};

/// False if /proc is another namespace's and its numbers cannot be learnt, as before Linux 5.3.
bool can_find_processes();

/// A path that does not exist, if the process or thread cannot be found.
std::string process_folder(pid_t pid);
std::string task_folder(Task task);

/// Our number for a process or thread that /proc lists under `listed`, or 0.
pid_t our_number(pid_t listed);

}  // namespace callsift
