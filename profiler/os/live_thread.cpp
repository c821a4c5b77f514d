#include "profiler/os/live_thread.hpp"

#include "profiler/os/kernel_files.hpp"

namespace callsift {

std::optional<Task> live_thread(pid_t pid) {
  const std::optional<TaskState> first = read_state({pid, pid});
  if (!first) return std::nullopt;
  if (!first->is_zombie) return Task{pid, pid};
  for (const pid_t listed : numbered_entries(process_folder(pid) + "/task")) {
    const Task task{pid, our_number(listed)};
    if (const auto state = read_state(task); state && !state->is_zombie) return task;
  }
  return std::nullopt;
}

}  // namespace callsift
