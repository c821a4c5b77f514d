#include "profiler/os/proc_numbers.hpp"

#include <fmt/format.h>

#include <map>

#include "profiler/os/descriptor.hpp"
#include "profiler/os/kernel_files.hpp"

namespace callsift {
namespace {

std::vector<pid_t> numbers_after(std::string_view key, const std::string& path) {
  return numbers_in(field_in(kernel_file(path), key).value_or(""));
}

pid_t listed_self() {
  std::error_code absent;
  const std::vector<pid_t> link = numbers_in(std::filesystem::read_symlink("/proc/self", absent));
  return link.empty() ? 0 : link.front();
}

/// How many namespaces ours lies below that of /proc. None if that is another and does not say.
std::optional<std::size_t> own_depth() {
  static const std::optional<std::size_t> depth = []() -> std::optional<std::size_t> {
    const std::vector<pid_t> numbers = numbers_after("NSpid", "/proc/self/status");  // Linux 4.1
    if (!numbers.empty()) return numbers.size() - 1;
    if (listed_self() == getpid()) return 0;
    return std::nullopt;
  }();
  return depth;
}

// A pidfd is described in the numbers of the /proc through which it is read.
pid_t listed_process(pid_t pid) {
  if (own_depth() == 0) return pid;
  if (pid == getpid()) return listed_self();
  const Descriptor process = open_pidfd(pid);
  const auto numbers = numbers_after("Pid", fmt::format("/proc/self/fdinfo/{}", process.get()));
  return numbers.empty() ? 0 : std::max(numbers.front(), 0);
}

pid_t listed_thread(pid_t process, pid_t tid) {
  constexpr std::size_t kMostRemembered = 65'536;
  thread_local std::map<pid_t, pid_t> listed_by_tid, tid_by_listed;
  const auto remembered = [&] {
    const auto known = listed_by_tid.find(tid);
    if (known == listed_by_tid.end()) return 0;
    if (our_number(known->second) == tid) return known->second;
    tid_by_listed.erase(known->second);
    listed_by_tid.erase(known);
    return 0;
  };
  if (const pid_t listed = remembered()) return listed;
  if (tid_by_listed.size() > kMostRemembered) listed_by_tid = tid_by_listed = {};
  for (const pid_t listed : numbered_entries(fmt::format("/proc/{}/task", process))) {
    if (tid_by_listed.contains(listed)) continue;
    listed_by_tid[tid_by_listed[listed] = our_number(listed)] = listed;
  }
  return remembered();
}

}  // namespace

bool can_find_processes() { return own_depth() == 0 || (own_depth() && open_pidfd(getpid())); }

std::string process_folder(pid_t pid) { return fmt::format("/proc/{}", listed_process(pid)); }

std::string task_folder(Task task) {
  const pid_t process = listed_process(task.pid);
  pid_t thread = task.tid;
  if (own_depth() != 0) thread = task.tid == task.pid ? process : listed_thread(process, task.tid);
  return fmt::format("/proc/{}/task/{}", process, thread);
}

pid_t our_number(pid_t listed) {
  const std::optional<std::size_t> depth = own_depth();
  if (depth == 0) return listed;
  const auto numbers = numbers_after("NSpid", fmt::format("/proc/{}/status", listed));
  return depth && *depth < numbers.size() ? numbers[*depth] : 0;
}

}  // namespace callsift
