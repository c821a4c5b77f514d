#include "profiler/runs/single_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "profiler/protocol/entry.hpp"
#include "profiler/recorder/launch.hpp"
#include "profiler/recorder/memory_file.hpp"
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

/// The child sends one just before `exec`, and another if that fails. What it has used by then is
/// ours, and would double the time of the shortest programs.
struct StartReport {
  int error = 0;
  double runnable_s = 0;
  rusage counts{};
  Clock::time_point time;
};

double runnable_seconds(pid_t pid) {
  const std::optional<Schedule> schedule = read_schedule(open_task_file({pid, pid}, "schedstat"));
  return schedule ? static_cast<double>(schedule->runnable_ns) / 1e9 : 0;
}

/// Its standard streams, and the pipe for its StartReports.
struct ChildFiles {
  Descriptor input, output, errors, report_reader, report_writer;

  explicit ChildFiles(const std::string& input_path)
      : input(::open(input_path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!input) throw_errno(fmt::format("cannot read '{}'", input_path));
    output = Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    errors = make_memory_file("stderr");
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
  const std::vector<char*> words = exec_arguments(request.command);
  for (const auto& [name, value] : request.environment) ::setenv(name.c_str(), value.c_str(), 1);
  ::dup2(files.input.get(), STDIN_FILENO);
  ::dup2(files.output.get(), STDOUT_FILENO);
  ::dup2(files.errors.get(), STDERR_FILENO);
  const auto report = [&](int error) {
    StartReport message{error, runnable_seconds(::getpid())};
    ::getrusage(RUSAGE_SELF, &message.counts);
    message.time = Clock::now();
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

[[noreturn]] void stop_program(pid_t pid, int cause, const HeldSignals& signals) {
  const auto send = [pid](int signal) {
    for (const pid_t process : with_descendants(pid)) ::kill(process, signal);
  };
  // Even Ctrl-C is passed on: it may have come before the program was there to get it.
  send(cause == SIGPIPE || cause == 0 ? SIGTERM : cause);
  const Clock::time_point deadline = Clock::now() + kGracePeriod;
  while (!has_ended(pid) && Clock::now() < deadline && !signals.wait(50ms)) continue;
  send(SIGKILL);
  ::waitpid(pid, nullptr, 0);
  if (cause != 0) ::raise(cause);
  throw RunStopped(cause);
}

/// Returns the emulator that it saw meanwhile, if it was to look for one.
std::string_view await_end(pid_t pid, const RunRequest& request, const ChildFiles& files,
                           const HeldSignals& signals) {
  const Clock::time_point start = Clock::now();
  std::string_view emulator;
  for (bool looks = request.look_for_emulator;; looks = looks && emulator.empty()) {
    const Clock::duration pause = looks ? 1ms + (Clock::now() - start) / kLooksPerDoubling : 1s;
    const Clock::duration left = std::max(request.deadline - Clock::now(), Clock::duration(0));
    if (const std::optional<siginfo_t> cause = signals.wait(std::min(pause, left))) {
      stop_program(pid, cause->si_signo, signals);
    }
    if (has_ended(pid)) return emulator;
    if (left.count() == 0) stop_program(pid, 0, signals);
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

/// Without privileges the counter is closed to us, but the scheduler's own count is not.
CounterReading read_migrations(const Counter& counter, pid_t pid) {
  CounterReading reading = counter.read();
  if (reading.value) return reading;
  reading.value = kernel_number(process_folder(pid) + "/sched", "se.nr_migrations");
  if (reading.value) reading.remark.insert(0, "of the first thread only, since ");
  return reading;
}

void add_counts(const rusage& start, const rusage& end, RunUsage& usage) {
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  usage.user_s = seconds(end.ru_utime) - seconds(start.ru_utime);
  usage.system_s = seconds(end.ru_stime) - seconds(start.ru_stime);
  usage.voluntary_switches = static_cast<double>(end.ru_nvcsw - start.ru_nvcsw);
  usage.involuntary_switches = static_cast<double>(end.ru_nivcsw - start.ru_nivcsw);
  usage.minor_faults = static_cast<double>(end.ru_minflt - start.ru_minflt);
  usage.major_faults = static_cast<double>(end.ru_majflt - start.ru_majflt);
  usage.peak_memory_bytes = 1024 * static_cast<double>(end.ru_maxrss);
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
  const Clock::time_point end = Clock::now();

  RunUsage& usage = outcome.usage;
  if (outcome.emulator.empty()) outcome.emulator = emulator_of_process(pid);
  if (migrations) usage.migrations = read_migrations(*migrations, pid);
  for (const Counter& counter : counters) usage.counters.push_back(counter.read());
  const double runnable_s = runnable_seconds(pid);
  rusage counts{};
  if (::wait4(pid, &outcome.wait_status, 0, &counts) < 0) throw_errno("cannot wait for a program");

  files.report_writer = Descriptor();
  StartReport report{.time = start};
  while (::read(files.report_reader.get(), &report, sizeof report) > 0) continue;
  if (report.error != 0) {
    throw std::system_error(report.error, std::generic_category(),
                            fmt::format("cannot run '{}'", request.command.front()));
  }
  outcome.fork_s = std::chrono::duration<double>(report.time - start).count();
  usage.wall_s = std::chrono::duration<double>(end - report.time).count();
  usage.runnable_s = runnable_s - report.runnable_s;
  add_counts(report.counts, counts, usage);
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
