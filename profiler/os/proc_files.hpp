// What /proc says of a process and its threads. Either may be gone at any moment, so every answer
// may be missing.
//
// /proc numbers processes as the PID namespace that mounted it does, and that need not be ours, as
// after `unshare --pid`. Our number would then name a stranger, so every path is made here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/profile.hpp"
#include "profiler/os/descriptor.hpp"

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

Descriptor open_task_file(Task task, std::string_view name);
/// Empty if it cannot be read.
std::string read_task_file(Task task, std::string_view name);

/// The last number on the line of a `status` file that starts with `key`.
std::uint64_t status_number(std::string_view status, std::string_view key);

std::string thread_name(Task task);

/// `command` has a null after each word.
Process named_process(pid_t pid, std::uint32_t parent_pid, std::string kernels_name,
                      const std::string& command);

struct ProcessFacts {
  static constexpr std::uint64_t kUncountedFilters = UINT64_MAX;  // before Linux 5.9

  Process process;
  bool is_traced = false;
  std::uint64_t seccomp_filters = 0;
};
ProcessFacts describe_process(pid_t pid);

/// Our number for the thread that its own PID namespace calls `own_tid`, or 0.
pid_t find_thread(pid_t pid, pid_t own_tid);

std::vector<pid_t> threads_of(pid_t pid);

/// The thread's number in its own PID namespace, or 0.
pid_t own_number(Task task);

std::vector<pid_t> children_of(pid_t pid);
/// `root` first.
std::vector<pid_t> with_descendants(pid_t root);

/// The scheduler's counters. Time spent waiting for a CPU is added only once the thread gets one.
struct Schedule {
  std::uint64_t running_ns = 0;
  std::uint64_t runnable_ns = 0;
  std::uint64_t turns = 0;

  bool operator==(const Schedule&) const = default;
};
Schedule parse_schedule(std::string_view schedstat);
std::optional<Schedule> read_schedule(const Descriptor& schedstat);

struct TaskState {
  bool is_zombie = false;
  std::uint64_t threads = 0;       // of its process
  std::uint64_t running_ns = 0;    // in steps of 10 ms
  std::uint64_t children_ns = 0;   // the same, of the children that its process has waited for
  std::optional<int> wait_status;  // of a zombie
  std::uint64_t kernel_ns = 0;     // the part of `running_ns` that ticks found in the kernel
  std::uint64_t born_ns = 0;       // since the system started
};
std::optional<TaskState> read_state(Task task);

/// Of all its threads, and the children that it has waited for; 0 if it is gone.
double cpu_seconds_of_process(pid_t pid);

struct MapsLine {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  bool is_writable = false;
  bool is_code = false;
  std::string path;
};
std::vector<MapsLine> read_maps(Task task);

/// Null if none holds the address.
const MapsLine* line_holding(std::span<const MapsLine> maps, std::uint64_t address);

}  // namespace callsift
