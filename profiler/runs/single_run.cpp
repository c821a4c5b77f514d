#include "profiler/runs/single_run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "profiler/protocol/entry.hpp"
#include "profiler/recorder/proc_files.hpp"
#include "profiler/runs/kernel_files.hpp"
#include "profiler/runs/live_processes.hpp"

namespace callsift {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kGracePeriod = 2s;
constexpr off_t kMostErrorBytes = 1 << 20;
constexpr int kLooksPerDoubling = 16;  // of the time that has passed

/// The child sends one just before `exec`, and another if that fails.
struct StartReport {
  long own_faults = 0;  // of our code in the child, which are not the program's
  int error = 0;
};

/// Its standard streams, and the pipe for its StartReports.
struct ChildFiles {
  Descriptor input, output, errors, report_reader, report_writer;

  explicit ChildFiles(const std::string& input_path)
      : input(::open(input_path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!input) throw_errno(fmt::format("cannot read '{}'", input_path));
    output = Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    errors = Descriptor(::memfd_create("stderr", MFD_CLOEXEC));
    std::array<int, 2> ends{};
    if (!output || !errors || ::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw_errno("cannot prepare a run");
    }
    report_reader = Descriptor(ends[0]);
    report_writer = Descriptor(ends[1]);
  }
};

/// After `fork`, not `posix_spawn`: a child that shared our memory would start with our peak.
[[noreturn]] void become_program(const RunRequest& request, const ChildFiles& files) {
  std::vector<char*> words;
  words.reserve(request.command.size() + 1);
  for (const std::string& word : request.command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  for (const auto& [name, value] : request.environment) ::setenv(name.c_str(), value.c_str(), 1);
  ::dup2(files.input.get(), STDIN_FILENO);
  ::dup2(files.output.get(), STDOUT_FILENO);
  ::dup2(files.errors.get(), STDERR_FILENO);
  const auto report = [&](int error) {
    rusage counts{};
    ::getrusage(RUSAGE_SELF, &counts);
    const StartReport message{counts.ru_minflt, error};
    return ::write(files.report_writer.get(), &message, sizeof message) > 0;
  };
  const std::optional<cpu_set_t> cpus = affinity_of(request.cpus);
  if ((!cpus || ::sched_setaffinity(0, sizeof *cpus, &*cpus) == 0) && report(0)) {
    ::execvp(words[0], words.data());
  }
  report(errno);
  ::_exit(EXIT_FAILURE);
}

/// Leaves it to be waited for, so that /proc still describes it.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  return ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

[[noreturn]] void stop_program(pid_t pid, const siginfo_t& cause, const HeldSignals& signals) {
  const auto send = [pid](int signal) {
    for (const pid_t process : with_descendants(pid)) ::kill(process, signal);
  };
  // Even Ctrl-C is passed on: it may have come before the program was there to get it.
  send(cause.si_signo == SIGPIPE ? SIGTERM : cause.si_signo);
  const Clock::time_point deadline = Clock::now() + kGracePeriod;
  while (!has_ended(pid) && Clock::now() < deadline && !signals.wait(50ms)) continue;
  send(SIGKILL);
  ::waitpid(pid, nullptr, 0);
  ::raise(cause.si_signo);
  throw std::runtime_error("interrupted");
}

/// Returns the emulator that it saw meanwhile, if it was to look for one.
std::string_view await_end(pid_t pid, const RunRequest& request, const ChildFiles& files,
                           const HeldSignals& signals) {
  const Clock::time_point start = Clock::now();
  std::string_view emulator;
  for (bool looks = request.look_for_emulator;; looks = looks && emulator.empty()) {
    const Clock::duration pause = looks ? 1ms + (Clock::now() - start) / kLooksPerDoubling : 1s;
    if (const std::optional<siginfo_t> cause = signals.wait(pause)) {
      stop_program(pid, *cause, signals);
    }
    if (has_ended(pid)) return emulator;
    for (const pid_t process : looks ? with_descendants(pid) : std::vector<pid_t>()) {
      if (emulator.empty()) emulator = emulator_of_process(process);
    }
    // Only the last line is wanted, and the file is in memory.
    if (const off_t old = ::lseek(files.errors.get(), 0, SEEK_END) - kMostErrorBytes; old > 0) {
      ::fallocate(files.errors.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, old);
    }
  }
}

std::string last_line(const Descriptor& file) {
  std::string text(400, '\0');
  const off_t start = std::max<off_t>(0, ::lseek(file.get(), 0, SEEK_END) - std::ssize(text));
  text.resize(std::max<ssize_t>(0, ::pread(file.get(), text.data(), text.size(), start)));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

void read_scheduler_counts(pid_t pid, RunUsage& usage) {
  const std::optional<Schedule> schedule = read_schedule(open_task_file({pid, pid}, "schedstat"));
  usage.runnable_s = schedule ? static_cast<double>(schedule->runnable_ns) / 1e9 : 0;
  if (usage.migrations.value) return;
  usage.migrations.value = kernel_number(fmt::format("/proc/{}/sched", pid), "se.nr_migrations");
  if (usage.migrations.value) usage.migrations.remark.insert(0, "first thread only: ");
}

void reap(pid_t pid, RunOutcome& outcome) {
  rusage counts{};
  if (::wait4(pid, &outcome.wait_status, 0, &counts) < 0)
    throw_errno("cannot wait for the program");
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  RunUsage& usage = outcome.usage;
  usage.user_s = seconds(counts.ru_utime);
  usage.system_s = seconds(counts.ru_stime);
  usage.voluntary_switches = static_cast<double>(counts.ru_nvcsw);
  usage.involuntary_switches = static_cast<double>(counts.ru_nivcsw);
  usage.minor_faults = static_cast<double>(counts.ru_minflt);
  usage.major_faults = static_cast<double>(counts.ru_majflt);
  usage.peak_memory_bytes = 1024 * static_cast<double>(counts.ru_maxrss);
}

}  // namespace

RunOutcome run_once(const RunRequest& request, const HeldSignals& signals) {
  ChildFiles files(request.input);
  const std::vector<Counter> counters(request.counters.begin(), request.counters.end());
  std::optional<Counter> migrations;
  if (request.count_migrations) migrations.emplace(kMigrationEvent);

  const Clock::time_point start = Clock::now();
  const pid_t pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) {
    signals.release();
    become_program(request, files);
  }
  RunOutcome outcome;
  outcome.emulator = await_end(pid, request, files, signals);
  outcome.usage.wall_s = std::chrono::duration<double>(Clock::now() - start).count();

  if (outcome.emulator.empty()) outcome.emulator = emulator_of_process(pid);
  if (migrations) outcome.usage.migrations = migrations->read();
  for (const Counter& counter : counters) outcome.usage.counters.push_back(counter.read());
  read_scheduler_counts(pid, outcome.usage);
  reap(pid, outcome);
  files.report_writer = Descriptor();
  StartReport report;
  while (::read(files.report_reader.get(), &report, sizeof report) > 0) continue;
  if (report.error != 0) {
    throw std::system_error(report.error, std::generic_category(),
                            fmt::format("cannot run '{}'", request.command.front()));
  }
  outcome.usage.minor_faults -= static_cast<double>(report.own_faults);
  outcome.last_error_line = last_line(files.errors);
  return outcome;
}

std::string locate_program(const std::string& name) {
  protocol::PathBuffer buffer;
  const char* path = protocol::find_on_path(name.c_str(), buffer);
  if (path == nullptr) {
    throw std::runtime_error(fmt::format(
        "cannot find '{}' on the PATH. {}", name,
        ::access(name.c_str(), F_OK) == 0 ? fmt::format("For the one here, write ./{}.", name)
        : name.find(' ') != std::string::npos
            ? "Give the program and its arguments as separate words, or use `sh -c`."
            : "Check its name, or give its path."));
  }
  if (::access(path, X_OK) != 0) throw_errno(fmt::format("cannot run '{}'", name));
  if (std::filesystem::is_directory(path)) {
    throw std::runtime_error(fmt::format("cannot run '{}': it is a folder.", name));
  }
  return path;
}

}  // namespace callsift
