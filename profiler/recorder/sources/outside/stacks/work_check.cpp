#include "profiler/recorder/sources/outside/stacks/work_check.hpp"

#include <string>

#include "profiler/os/kernel_files.hpp"

namespace callsift {

const WorkCheck::Seen& WorkCheck::check(Task task) {
  constexpr std::size_t kMostThreads = 4096;
  // Turns first, so that a switch between the two readings does not pass for a turn that goes on.
  const std::uint64_t turns =
      read_schedule(open_task_file(task, "schedstat")).value_or(Schedule{}).turns;
  const std::string status = read_task_file(task, "status");
  const std::uint64_t sleeps = status_number(status, "voluntary_ctxt_switches");
  const bool is_on_cpu = turns > sleeps + status_number(status, "nonvoluntary_ctxt_switches");

  if (threads_.size() == kMostThreads) threads_.clear();
  const auto [entry, is_new] = threads_.try_emplace(task.tid);
  Seen& seen = entry->second;

  const bool has_run_since_sleep =
      !is_new && sleeps == seen.sleeps && (seen.was_at_work || turns > seen.turns);
  seen = {
      sleeps, turns,
      field_in(status, "State").value_or("").starts_with('R') && (is_on_cpu || has_run_since_sleep),
      is_on_cpu || turns > seen.turns};
  return seen;
}

bool WorkCheck::is_at_work(Task task) { return check(task).was_at_work; }

bool WorkCheck::has_run_again(Task task) { return check(task).had_run_again; }

bool WorkCheck::is_awake(Task task) {
  char first = 0;
  return pread(open_task_file(task, "syscall").get(), &first, 1, 0) == 1 && first == 'r';
}

}  // namespace callsift
