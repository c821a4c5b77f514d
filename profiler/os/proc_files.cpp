#include "profiler/os/proc_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <iterator>
#include <map>
#include <sstream>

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

std::string task_path(Task task, std::string_view name) {
  return fmt::format("{}/{}", task_folder(task), name);
}

std::optional<TaskState> parse_state(const std::string& stat) {
  // Counted from the state, since the name before it may hold anything.
  enum : std::size_t {
    kUser = 11,
    kSystem,
    kChildUser,
    kChildSystem,
    kThreads = 17,
    kBorn = 19,
    kStatus = 49
  };
  std::istringstream text(stat.substr(stat.rfind(')') + 1));
  const std::vector<std::string> fields{std::istream_iterator<std::string>(text), {}};
  if (fields.size() <= kBorn) return std::nullopt;
  const auto number = [&](std::size_t at) {
    return std::strtoull(fields[at].c_str(), nullptr, 10);
  };
  const std::uint64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  TaskState state{fields[0] == "Z" || fields[0] == "X", number(kThreads),
                  (number(kUser) + number(kSystem)) * tick_ns,
                  (number(kChildUser) + number(kChildSystem)) * tick_ns};
  state.born_ns = number(kBorn) * tick_ns;
  state.kernel_ns = number(kSystem) * tick_ns;
  if (fields[0] == "Z" && fields.size() > kStatus) state.wait_status = number(kStatus);
  return state;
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

Descriptor open_task_file(Task task, std::string_view name) {
  return Descriptor(::open(task_path(task, name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string read_task_file(Task task, std::string_view name) {
  return kernel_file(task_path(task, name));
}

std::uint64_t status_number(std::string_view status, std::string_view key) {
  const std::string field = field_in(status, key).value_or("");
  return std::strtoull(&field[field.rfind('\t') + 1], nullptr, 10);
}

std::string thread_name(Task task) { return kernel_text(task_path(task, "comm")); }

Process named_process(pid_t pid, std::uint32_t parent_pid, std::string kernels_name,
                      const std::string& command) {
  Process process{.pid = static_cast<std::uint32_t>(pid),
                  .parent_pid = parent_pid,
                  .name = std::move(kernels_name)};
  std::istringstream words(command);
  for (std::string word; std::getline(words, word, '\0');) process.command.push_back(word);
  // The kernel keeps only the start of a name. A script's comes after its interpreter's.
  constexpr std::size_t kKeptByKernel = 15;
  for (const std::string& word : process.command) {
    if (process.name.size() != kKeptByKernel) break;
    const std::string whole = std::filesystem::path(word).filename();
    if (whole.starts_with(process.name)) process.name = whole;
  }
  return process;
}

ProcessFacts describe_process(pid_t pid) {
  const Task task{pid, pid};
  const std::string status = read_task_file(task, "status");
  const auto parent = static_cast<pid_t>(status_number(status, "PPid"));
  Process process = named_process(pid, static_cast<std::uint32_t>(our_number(parent)),
                                  thread_name(task), read_task_file(task, "cmdline"));
  // A title leaves the room of the arguments behind it empty.
  while (!process.command.empty() && process.command.back().empty()) process.command.pop_back();
  const std::uint64_t filters = status_number(status, "Seccomp_filters");
  const bool are_uncounted = filters == 0 && status_number(status, "Seccomp") != 0;
  return {std::move(process), status_number(status, "TracerPid") != 0,
          are_uncounted ? ProcessFacts::kUncountedFilters : filters};
}

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> threads = numbered_entries(process_folder(pid) + "/task");
  std::ranges::transform(threads, threads.begin(), our_number);
  return threads;
}

pid_t own_number(Task task) {
  return static_cast<pid_t>(status_number(read_task_file(task, "status"), "NSpid"));
}

pid_t find_thread(pid_t pid, pid_t own_tid) {
  for (const pid_t tid : threads_of(pid)) {
    if (own_number({pid, tid}) == own_tid) return tid;
  }
  return 0;
}

std::vector<pid_t> children_of(pid_t pid) {
  const std::string threads = process_folder(pid) + "/task";
  std::vector<pid_t> children;
  for (const pid_t thread : numbered_entries(threads)) {
    const std::string list = kernel_file(fmt::format("{}/{}/children", threads, thread));
    for (const pid_t child : numbers_in(list)) children.push_back(our_number(child));
  }
  return children;
}

std::vector<pid_t> with_descendants(pid_t root) {
  std::vector<pid_t> tree = {root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : children_of(tree[next])) tree.push_back(child);
  }
  return tree;
}

Schedule parse_schedule(std::string_view schedstat) {
  Schedule schedule;
  const char* next = schedstat.begin();
  for (std::uint64_t* field : {&schedule.running_ns, &schedule.runnable_ns, &schedule.turns}) {
    next = std::min(std::from_chars(next, schedstat.end(), *field).ptr + 1, schedstat.end());
  }
  return schedule;
}

std::optional<Schedule> read_schedule(const Descriptor& schedstat) {
  std::array<char, 96> text;
  const ssize_t size = pread(schedstat.get(), text.data(), text.size() - 1, 0);
  if (size <= 0) return std::nullopt;
  return parse_schedule(std::string_view(text.data(), size));
}

std::optional<TaskState> read_state(Task task) { return parse_state(read_task_file(task, "stat")); }

double cpu_seconds_of_process(pid_t pid) {
  const std::optional<TaskState> state = parse_state(kernel_file(process_folder(pid) + "/stat"));
  return state ? static_cast<double>(state->running_ns + state->children_ns) / 1e9 : 0;
}

std::vector<MapsLine> read_maps(Task task) {
  std::vector<MapsLine> lines;
  std::istringstream maps(read_task_file(task, "maps"));
  for (std::string text; std::getline(maps, text);) {
    MapsLine line;
    int path = 0;
    if (std::sscanf(text.c_str(), "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64 " %n",
                    &line.begin, &line.end, &line.offset, &line.inode, &path) == 4) {
      line.is_writable = text[text.find(' ') + 2] == 'w';
      line.is_code = text[text.find(' ') + 3] == 'x';
      line.path = text.substr(path);
      lines.push_back(std::move(line));
    }
  }
  return lines;
}

const MapsLine* line_holding(std::span<const MapsLine> maps, std::uint64_t address) {
  const auto line = std::ranges::upper_bound(maps, address, {}, &MapsLine::end);
  return line != maps.end() && line->begin <= address ? &*line : nullptr;
}

}  // namespace callsift
