#include "profiler/os/proc_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace callsift {
namespace {

std::string task_path(Task task, std::string_view name) {
  return fmt::format("{}/{}", task_folder(task), name);
}

}  // namespace

Descriptor open_task_file(Task task, std::string_view name) {
  return Descriptor(::open(task_path(task, name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string read_task_file(Task task, std::string_view name) {
  std::ostringstream text;
  text << std::ifstream(task_path(task, name)).rdbuf();
  return std::move(text).str();
}

std::uint64_t status_number(std::string_view status, std::string_view key) {
  const std::size_t start = status.find(fmt::format("\n{}:", key));
  if (start == std::string_view::npos) return 0;
  std::string_view line = status.substr(start, status.find('\n', start + 1) - start);
  line.remove_prefix(line.rfind('\t') + 1);
  std::uint64_t number = 0;
  std::from_chars(line.begin(), line.end(), number);
  return number;
}

std::string thread_name(Task task) {
  std::string name = read_task_file(task, "comm");
  if (!name.empty()) name.pop_back();
  return name;
}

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
  const std::uint64_t filters = status_number(status, "Seccomp_filters");
  const bool are_uncounted = filters == 0 && status_number(status, "Seccomp") != 0;
  return {std::move(process), status_number(status, "TracerPid") != 0,
          are_uncounted ? ProcessFacts::kUncountedFilters : filters};
}

pid_t find_thread(pid_t pid, pid_t own_tid) {
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(process_folder(pid) + "/task", gone), end;
       entry != end; entry.increment(gone)) {
    const pid_t tid = our_number(std::stoi(entry->path().filename()));
    if (std::cmp_equal(status_number(read_task_file({pid, tid}, "status"), "NSpid"), own_tid)) {
      return tid;
    }
  }
  return 0;
}

std::optional<Schedule> read_schedule(const Descriptor& schedstat) {
  std::array<char, 96> text;
  const ssize_t size = pread(schedstat.get(), text.data(), text.size() - 1, 0);
  if (size <= 0) return std::nullopt;
  Schedule schedule;
  const char* next = text.data();
  const char* end = next + size;
  for (std::uint64_t* field : {&schedule.running_ns, &schedule.runnable_ns, &schedule.turns}) {
    next = std::min(std::from_chars(next, end, *field).ptr + 1, end);
  }
  return schedule;
}

std::optional<TaskState> read_state(Task task) {
  const std::string text = read_task_file(task, "stat");
  const std::size_t name_end = text.rfind(')');
  char letter = 0;
  std::uint64_t user = 0, system = 0, threads = 0;
  if (name_end == std::string::npos ||
      std::sscanf(&text[name_end],
                  ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64
                  " %*s %*s %*s %*s %" SCNu64,
                  &letter, &user, &system, &threads) != 4) {
    return std::nullopt;
  }
  return TaskState{letter == 'Z' || letter == 'X', threads,
                   (user + system) * (1'000'000'000 / sysconf(_SC_CLK_TCK))};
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

}  // namespace callsift
