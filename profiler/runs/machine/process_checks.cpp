// What `record -p` could see of a running process.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "model/joined.hpp"
#include "profiler/os/live_thread.hpp"
#include "profiler/recorder/sink/files/root.hpp"
#include "profiler/recorder/sink/mapped_files.hpp"
#include "profiler/recorder/sources/outside/access.hpp"
#include "profiler/runs/machine/checks.hpp"

namespace callsift {
namespace {

constexpr std::size_t kKibibyte = 1024;

Check check_of(const char* topic, const std::optional<std::string>& refusal, const char* if_allowed,
               const char* if_refused) {
  if (!refusal) return {topic, Health::ok, if_allowed};
  return {topic, Health::limited, fmt::format("{}: {}.", if_refused, *refusal)};
}

std::vector<Check> check_rights(pid_t pid) {
  const std::optional<std::string> memory = memory_refusal(pid);
  return {
      check_of("Deep stacks", memory, "Its memory can be read, so stacks may have any depth.",
               "Stacks deeper than 64 KiB will be cut short"),
      check_of("Waits", memory, "With --switches, its blocked threads get their stacks and locks.",
               "With --switches, its waits get totals, but no stacks or locks"),
      check_of("Kernel time", kernel_time_refusal(),
               "Time in a system call reaches the function that made it.",
               "Time in system calls will be one remainder, [in the kernel]"),
      check_of("--kernel", kernel_refusal(), "The kernel's frames can be sampled and named.",
               "It will be refused")};
}

std::string listed(const std::set<std::string>& paths) {
  constexpr std::size_t kMostListed = 3;
  const std::vector<std::string> all(paths.begin(), paths.end());
  const std::span first(all.data(), std::min(all.size(), kMostListed));
  return fmt::format(
      "'{}'{}", fmt::join(first, "', '"),
      all.size() > first.size() ? fmt::format(" and {} more", all.size() - first.size()) : "");
}

Check check_binaries(const std::set<MappedFile*>& binaries, const FileView& view) {
  std::set<std::string> rebuilt;
  std::set<std::string> lost;
  for (const MappedFile* file : binaries) {
    if (file->is_rebuilt) rebuilt.insert(file->module.path);
    if (!file->is_readable) lost.insert(file->module.path);
  }
  std::string finding =
      fmt::format("{} of the {} that it has mapped can be read{}.",
                  binaries.size() - rebuilt.size() - lost.size(), binaries.size(),
                  view.root()->is_ours() ? "" : ", as its container or chroot has them");
  if (rebuilt.empty() && lost.empty()) return {"Binaries", Health::ok, finding};
  if (!rebuilt.empty()) {
    finding += fmt::format(
        " Replaced or deleted, and so read from its memory, with only exported names unless there "
        "is a debug file: {}.",
        listed(rebuilt));
  }
  if (!lost.empty()) {
    finding += fmt::format(" Out of reach, and so without names or callers: {}.", listed(lost));
  }
  return {"Binaries", Health::limited,
          finding + " Run callsift as root, which can open deleted files, or restart the process."};
}

std::vector<Check> check_files(Task task) {
  const FileView view(task.pid);
  MappedFiles files;
  std::set<MappedFile*> binaries;
  MappedFile* program = nullptr;
  std::error_code gone;
  const std::string executable = std::filesystem::read_symlink(task_folder(task) + "/exe", gone);
  for (const MapsLine& line : read_maps(task)) {
    if (!line.is_code || !line.path.starts_with('/')) continue;
    MappedFile& file = files.find(view, line);
    // Generated code often lies in memory that the kernel lists as a deleted file.
    const bool is_mere_memory = line.path.starts_with("/memfd:") ||
                                line.path.starts_with("/dev/") || line.path.starts_with("/SYSV");
    if (file.is_readable || !is_mere_memory) binaries.insert(&file);
    if (line.path == executable) program = &file;
  }
  std::vector<Check> checks = {check_binaries(binaries, view)};
  if (program == nullptr || !program->descriptor) return checks;
  program->id = 0;  // as if it were recorded, which brings in its container's debug files
  return joined(checks, check_build(path_through(program->descriptor), program->module.path,
                                    files.with_containers({})));
}

// The recorder raises its soft limit to the hard one, and leaves half for other uses.
Check check_descriptors(std::uint64_t threads, std::uint64_t cpus) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const std::uint64_t allowed = files.rlim_max / 2;
  const std::string found = fmt::format(
      "A clock for each thread and CPU takes {} x {} = {}, and {} may be used for that.", threads,
      cpus, threads * cpus, allowed);
  if (threads * cpus <= allowed) return {"Descriptors", Health::ok, found};
  return {"Descriptors", Health::limited,
          fmt::format("{} Only {} of its threads will be sampled. Raise the hard limit, `ulimit "
                      "-Hn`, to {} or more.",
                      found, allowed / cpus, 2 * threads * cpus)};
}

Check check_locked_memory(std::size_t cpus) {
  constexpr std::size_t kEnough = 512 * kKibibyte;
  const std::size_t size = lockable_ring_size(kEnough, cpus);
  if (size == kEnough) {
    return {"Memory", Health::ok,
            fmt::format("A ring of {} KiB can be locked for each CPU.", size / kKibibyte)};
  }
  const std::string remedy = fmt::format(
      "Raise `ulimit -l` by {} KiB, end your other perf sessions, or have root raise "
      "kernel.perf_event_mlock_kb.",
      cpus * (kEnough + sysconf(_SC_PAGESIZE)) / kKibibyte);
  if (size == 0) return {"Memory", Health::failed, "No ring for samples can be locked. " + remedy};
  return {"Memory", Health::limited,
          fmt::format("Only {} KiB can be locked for each CPU's ring, so less of each stack is "
                      "copied, and the rate may be lowered. {}",
                      size / kKibibyte, remedy)};
}

}  // namespace

std::vector<Check> check_process(pid_t id) {
  const pid_t pid = running_process(id);
  if (std::optional<std::string> refusal = sampling_refusal(pid)) {
    refusal->front() = static_cast<char>(std::toupper(refusal->front()));
    return {{"Sampling", Health::failed, *refusal + '.'}};
  }
  const Task task = live_thread(pid).value_or(Task{pid, pid});
  const std::uint64_t threads = read_state(task).value_or(TaskState{}).threads;
  const auto cpus = static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  const std::vector<Check> sampling = {
      {"Sampling", Health::ok,
       fmt::format("Process {} ({}) can be sampled from outside.", pid, thread_name({pid, pid}))}};
  return joined(sampling, check_rights(pid), check_files(task),
                std::vector{check_descriptors(threads, cpus), check_locked_memory(cpus)});
}

}  // namespace callsift
