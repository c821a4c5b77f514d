#include "profiler/recorder/sources/outside/access.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "model/text/printable.hpp"
#include "profiler/os/kernel_files.hpp"
#include "profiler/os/live_thread.hpp"
#include "profiler/os/spawning.hpp"

namespace callsift {
namespace {

std::optional<int> kernel_setting(const std::string& name) {
  const std::vector<int> numbers = numbers_in(kernel_file("/proc/sys/kernel/" + name));
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

// Asks for all that the source does, and never runs.
Descriptor open_trial_clock(pid_t tid, bool in_kernel) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = 1'000'000;
  event.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = 1;
  event.sample_stack_user = sizeof(std::uint64_t);
  event.disabled = event.exclude_hv = event.use_clockid = 1;
  event.exclude_kernel = !in_kernel;
  event.clockid = CLOCK_MONOTONIC;
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

int error_of_clock(pid_t tid, bool in_kernel) {
  const Descriptor clock = open_trial_clock(tid, in_kernel);
  return clock ? 0 : errno;
}

bool may_be_filtered() { return field_in(kernel_file("/proc/self/status"), "Seccomp") != "0"; }

constexpr int kKilled = -1;

/// 0, `errno` or kKilled.
int try_own_clock(bool in_kernel) {
  if (!may_be_filtered()) return error_of_clock(0, in_kernel);
  const ForkedCall trial([&] {
    constexpr rlimit kNoCoreFile{};
    setrlimit(RLIMIT_CORE, &kNoCoreFile);
    return error_of_clock(0, in_kernel);
  });
  if (trial.pid() < 0) return errno;
  const std::optional<std::int64_t> error = trial.result();
  trial.reap();
  return static_cast<int>(error.value_or(kKilled));
}

std::string explain_perf_error(int error) {
  const std::optional<int> level = kernel_setting("perf_event_paranoid");
  // Debian's and Ubuntu's kernels have levels above 2, which answer EACCES.
  if (error == EACCES && level > 2) {
    return fmt::format(
        "perf_event_open is forbidden, since kernel.perf_event_paranoid is {}; run callsift as "
        "root, or have root run `sysctl kernel.perf_event_paranoid=2`",
        *level);
  }
  if (error == kKilled || ((error == EPERM || error == ENOSYS) && level && may_be_filtered())) {
    return "perf_event_open is forbidden by a seccomp filter, as in a container; give the "
           "container CAP_PERFMON or a filter that allows the call, or run callsift on the host";
  }
  const std::string reason = std::generic_category().message(error);
  switch (error) {
    case EACCES:
    case EPERM:
      return fmt::format(
          "perf_event_open is forbidden ({}), perhaps by SELinux or a sandbox; run callsift as "
          "root, or outside the sandbox",
          reason);
    case EAGAIN:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      return fmt::format("perf_event_open could not be tried ({}); raise that limit", reason);
    default:
      return fmt::format(
          "perf_event_open is missing, or lacks what callsift needs ({}); use Linux 4.1 or later, "
          "built with CONFIG_PERF_EVENTS, and no sandbox such as gVisor",
          reason);
  }
}

std::optional<std::string> kallsyms_refusal() {
  std::ifstream symbols("/proc/kallsyms");
  // Variables of each CPU may come first, and those do begin at 0.
  std::string line;
  while (std::getline(symbols, line) && line.find(" T ") == line.npos) continue;
  if (line.empty()) {
    return "/proc/kallsyms, which names the kernel's functions, is missing or hidden; run callsift "
           "outside any container, on a kernel built with CONFIG_KALLSYMS";
  }
  if (std::strtoull(line.c_str(), nullptr, 16) != 0) return std::nullopt;
  const int level = kernel_setting("kptr_restrict").value_or(0);
  if (level >= 2) {
    return fmt::format(
        "/proc/kallsyms shows no addresses, even to root, since kernel.kptr_restrict is {}; have "
        "root run `sysctl kernel.kptr_restrict=1`, and run callsift as root",
        level);
  }
  return fmt::format(
      "/proc/kallsyms shows no addresses (kernel.kptr_restrict is {}); run callsift as root or "
      "with CAP_SYSLOG, or have root run `sysctl kernel.kptr_restrict=0 "
      "kernel.perf_event_paranoid=1`",
      level);
}

std::string title_of(pid_t pid) {
  const std::string name = thread_name({pid, pid});
  return fmt::format("process {}{}", pid, name.empty() ? "" : " (" + printable(name) + ")");
}

bool is_kernel_thread(pid_t pid) {
  constexpr std::uint64_t kKernelThreadFlag = 0x0020'0000;  // PF_KTHREAD
  const std::string stat = read_task_file({pid, pid}, "stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  std::uint64_t flags = 0;
  return fields >> flags && (flags & kKernelThreadFlag) != 0;
}

std::string why_unlisted(pid_t id) {
  if (id <= 0 || (kill(id, 0) != 0 && errno == ESRCH)) {
    return fmt::format(
        "there is no process {}. `pgrep NAME` finds a process's ID; from outside a container, "
        "that is not the ID which the container shows",
        id);
  }
  if (kill(id, 0) != 0) {
    return fmt::format(
        "process {} is another user's, and /proc hides it. Run callsift as that user, or as root",
        id);
  }
  return fmt::format(
      "/proc does not show process {}. Mount this PID namespace's own /proc, as `unshare "
      "--mount-proc` does; if that is mounted with hidepid, run callsift as root",
      id);
}

/// Which of the kernel's conditions for looking at a thread fails. Follows the process's title.
std::string why_protected(Task task) {
  const std::string status = read_task_file(task, "status");
  // Real, effective, saved, and for files.
  const auto ids_in = [&](std::string_view key) {
    std::istringstream text(field_in(status, key).value_or(""));
    std::array<id_t, 3> ids{};
    for (id_t& id : ids) text >> id;
    return ids;
  };
  const auto are_all = [](const auto& ids, id_t id) { return std::ranges::count(ids, id) == 3; };
  const auto capabilities_in = [](const std::string& text) {
    return std::strtoull(field_in(text, "CapPrm").value_or("").c_str(), nullptr, 16);
  };
  const auto users = ids_in("Uid");
  const auto groups = ids_in("Gid");
  // The kernel gives root the files of a process that is not dumpable.
  struct stat file {};
  const bool is_dumpable =
      stat((task_folder(task) + "/status").c_str(), &file) != 0 || file.st_uid == users[1];
  const std::string as_root =
      geteuid() == 0 ? "with CAP_SYS_PTRACE, which a container must be given" : "as root";
  if (users[0] != getuid()) {
    return fmt::format("is another user's (user ID {}). Run callsift {}{}", users[0],
                       is_dumpable && users[0] != 0 ? "as that user, or " : "", as_root);
  }
  if (!are_all(users, users[0]) || !are_all(groups, groups[0])) {
    return fmt::format(
        "is set-user-ID or set-group-ID, or has changed its user, so it is not dumpable. Run "
        "callsift {}",
        as_root);
  }
  if ((capabilities_in(status) & ~capabilities_in(kernel_file("/proc/self/status"))) != 0) {
    return "has capabilities that callsift lacks. Run callsift " + as_root;
  }
  if (!is_dumpable) {
    return fmt::format(
        "is not dumpable: it has changed its user, is set-ID, or has called "
        "prctl(PR_SET_DUMPABLE, 0). Run callsift {}, or start the program under `callsift record`",
        as_root);
  }
  if (groups[0] != getgid()) {
    return fmt::format("runs under another group (ID {}). Run callsift under that group, or {}",
                       groups[0], as_root);
  }
  return "is in another user namespace, or SELinux or AppArmor protects it. Run callsift where the "
         "process was started, or " +
         as_root;
}

bool is_32_bit(Task task) {
  std::array<char, EI_NIDENT> start{};
  return read(open_task_file(task, "exe").get(), start.data(), start.size()) == EI_NIDENT &&
         start[EI_CLASS] == ELFCLASS32;
}

/// Some files of /proc check the right as they are opened, and others as they are read.
bool is_denied(Task task, std::string_view name) {
  const Descriptor file = open_task_file(task, name);
  char first = 0;
  return (!file || read(file.get(), &first, 1) < 0) && (errno == EACCES || errno == EPERM);
}

}  // namespace

const std::optional<std::string>& perf_refusal() {
  static const std::optional<std::string> refusal = []() -> std::optional<std::string> {
    const int error = try_own_clock(false);
    return error == 0 ? std::nullopt : std::optional(explain_perf_error(error));
  }();
  return refusal;
}

bool may_sample_kernel() {
  static const bool may = !perf_refusal() && try_own_clock(true) == 0;
  return may;
}

std::optional<std::string> kernel_time_refusal() {
  if (may_sample_kernel()) return std::nullopt;
  if (perf_refusal()) return perf_refusal();
  const int level = kernel_setting("perf_event_paranoid").value_or(2);
  if (level < 2) {
    return "a security module such as SELinux forbids samples in the kernel; have its policy allow "
           "them";
  }
  return fmt::format(
      "samples in the kernel are forbidden, since kernel.perf_event_paranoid is {}; run callsift "
      "{}with CAP_PERFMON, or have root run `sysctl kernel.perf_event_paranoid=1`",
      level, geteuid() == 0 ? "on the host, or " : "as root or ");
}

std::optional<std::string> kernel_refusal() {
  static const std::optional<std::string> refusal =
      may_sample_kernel() ? kallsyms_refusal() : kernel_time_refusal();
  return refusal;
}

std::optional<std::string> memory_refusal(pid_t pid) {
  const std::optional<Task> task = live_thread(pid);
  if (!task || (!is_denied(*task, "mem") && !is_denied(*task, "syscall"))) return std::nullopt;
  // Yama guards the memory, but not the maps.
  const int scope = kernel_setting("yama/ptrace_scope").value_or(0);
  if (scope == 0 || is_denied(*task, "maps")) {
    return "the system withholds the right to trace the process; run callsift as root, and in a "
           "container add CAP_SYS_PTRACE";
  }
  return fmt::format(
      "Yama withholds the right to trace the process, since kernel.yama.ptrace_scope is {}; {}",
      scope,
      scope >= 3 ? "only a restart of the machine with a lower value gives it back"
                 : "run callsift as root, or have root run `sysctl kernel.yama.ptrace_scope=0`");
}

pid_t running_process(pid_t id) {
  const std::string status = id > 0 ? read_task_file({id, id}, "status") : "";
  if (status.empty()) throw std::runtime_error(why_unlisted(id));
  const pid_t pid = our_number(static_cast<pid_t>(status_number(status, "Tgid")));
  if (pid == getpid()) {
    throw std::runtime_error(
        fmt::format("process {} is callsift itself. Name the process to be sampled", pid));
  }
  if (is_kernel_thread(pid)) {
    throw std::runtime_error(
        title_of(pid) +
        " is a kernel thread, which runs no program. Name a program's process; --kernel shows "
        "what the kernel does for it");
  }
  if (!live_thread(pid)) {
    throw std::runtime_error(
        title_of(pid) +
        " is a zombie: it has ended, and its parent has not yet waited for it. Name a process "
        "that still runs, or start the program under `callsift record`");
  }
  return pid;
}

std::optional<std::string> sampling_refusal(pid_t pid) {
  if (perf_refusal())
    return fmt::format("{} cannot be sampled: {}", title_of(pid), *perf_refusal());
  const std::optional<Task> task = live_thread(pid);
  if (!task) return std::nullopt;  // it has just ended, which gives an empty profile
  // CAP_PERFMON opens a clock on any process, but not always its maps.
  const int error = error_of_clock(task->tid, false);
  if (error == EACCES || error == EPERM || is_denied(*task, "maps")) {
    return title_of(pid) + ' ' + why_protected(*task);
  }
  if (is_32_bit(*task)) {
    return title_of(pid) +
           " is a 32-bit program, whose stacks callsift cannot read. Use a 64-bit build of it";
  }
  return std::nullopt;
}

pid_t attachable_process(pid_t id) {
  const pid_t pid = running_process(id);
  if (const auto refusal = sampling_refusal(pid)) throw std::runtime_error(*refusal);
  return pid;
}

std::size_t lockable_ring_size(std::size_t wanted, std::size_t count) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (std::size_t size = wanted; size >= page && !perf_refusal(); size /= 2) {
    std::vector<void*> rings;
    while (rings.size() < count) {
      void* ring = mmap(nullptr, size + page, PROT_READ | PROT_WRITE, MAP_SHARED,
                        open_trial_clock(0, false).get(), 0);
      if (ring == MAP_FAILED) break;
      rings.push_back(ring);
    }
    for (void* ring : rings) munmap(ring, size + page);
    if (rings.size() == count) return size;
  }
  return 0;
}

}  // namespace callsift
