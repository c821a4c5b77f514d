#include "profiler/runs/single_run.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "profiler/os/proc_files.hpp"
#include "profiler/os/x86_64/clean_exec.hpp"
#include "profiler/protocol/entry.hpp"
#include "profiler/runs/machine/emulators.hpp"
#include "profiler/runs/run_streams.hpp"

namespace callsift {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kGracePeriod = 2s;
// Between two trimmings of standard error. Each wakes this process, which may preempt the program.
constexpr auto kUsualPause = 100ms;
constexpr auto kPauseInFlood = 10ms;
constexpr int kLooksPerDoubling = 16;  // of the time that has passed

double runnable_seconds(pid_t pid) {
  const std::optional<Schedule> schedule = read_schedule(open_task_file({pid, pid}, "schedstat"));
  return schedule ? static_cast<double>(schedule->runnable_ns) / 1e9 : 0;
}

/// Ours, with the request's variables, and with the program's path in `_` if a shell put ours
/// there.
std::vector<std::string> environment_for(const RunRequest& request, const std::string& path) {
  std::map<std::string, std::string> changes = request.environment;
  if (std::getenv("_") != nullptr) changes.emplace("_", path);
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains({*entry, std::strcspn(*entry, "=")})) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

/// The first child that has ended, or 0; nothing if there is no such child at all. Leaves it to be
/// waited for, so that /proc still describes it.
std::optional<pid_t> ended_child(idtype_t kind = P_ALL, pid_t pid = 0) {
  siginfo_t info{};
  if (::waitid(kind, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return std::nullopt;
  return info.si_pid;
}

bool has_ended(pid_t pid) { return ended_child(P_PID, pid) != 0; }

/// Adopts the processes that a program does not wait for, to learn what its figures leave out. Make
/// it before the program starts. This process must have no other child to wait for meanwhile.
class Orphans {
 public:
  Orphans() {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!ended_child()) return;
    for (const pid_t process : with_descendants(::getpid())) earlier_.insert(process);
  }
  Orphans(const Orphans&) = delete;
  Orphans& operator=(const Orphans&) = delete;
  ~Orphans() { ::prctl(PR_SET_CHILD_SUBREAPER, 0); }

  /// Waits for those that have ended, as init would: a script may be watching for one to go.
  /// `program` is left alone.
  void reap(pid_t program) {
    for (pid_t child = 0; (child = ended_child().value_or(0)) != 0 && child != program;) {
      rusage counts{};
      if (::wait4(child, nullptr, WNOHANG, &counts) != child) return;
      if (earlier_.erase(child) == 0) cpu_s_ += cpu_seconds_of(counts);
    }
  }

  /// Of those that have been reaped.
  double cpu_s() const { return cpu_s_; }

  /// Once the program has been waited for.
  bool any_is_running() const {
    if (!ended_child()) return false;
    const auto is_new = [&](pid_t child) { return !earlier_.contains(child); };
    return earlier_.empty() || std::ranges::any_of(children_of(::getpid()), is_new);
  }

 private:
  std::set<pid_t> earlier_;  // left by earlier runs, or by the command that prepares for this one
  double cpu_s_ = 0;
};

[[noreturn]] void stop_program(pid_t pid, int cause, const HeldSignals& signals) {
  const auto send = [pid](int signal) {
    for (const pid_t process : with_descendants(pid)) ::kill(process, signal);
  };
  // Even Ctrl-C is passed on: it may have come before the program was there to get it.
  send(cause == SIGPIPE || cause == 0 ? SIGTERM : cause);
  const Clock::time_point told = Clock::now();
  const Clock::time_point deadline = told + kGracePeriod;
  while (!has_ended(pid) && Clock::now() < deadline && !signals.wait(50ms)) continue;
  send(SIGKILL);
  ::waitpid(pid, nullptr, 0);
  if (cause != 0) ::raise(cause);
  throw RunStopped(cause, told);
}

/// Returns the emulator that it saw meanwhile, if it was to look for one.
std::string_view await_end(pid_t pid, const RunRequest& request, RunStreams& streams,
                           Orphans& orphans, const HeldSignals& signals) {
  const Clock::time_point start = Clock::now();
  std::string_view emulator;
  Clock::duration idle_pause = kUsualPause;
  for (bool looks = request.look_for_emulator;; looks = looks && emulator.empty()) {
    const Clock::duration pause =
        looks ? 1ms + (Clock::now() - start) / kLooksPerDoubling : idle_pause;
    const Clock::duration left = std::max(request.deadline - Clock::now(), Clock::duration(0));
    if (const std::optional<siginfo_t> cause = signals.wait(std::min({pause, idle_pause, left}))) {
      stop_program(pid, cause->si_signo, signals);
    }
    if (has_ended(pid)) return emulator;
    if (left.count() == 0) stop_program(pid, 0, signals);
    for (const pid_t process : looks ? with_descendants(pid) : std::vector<pid_t>()) {
      if (emulator.empty()) emulator = emulator_of_process(process);
    }
    orphans.reap(pid);
    idle_pause = streams.drop_old_errors() ? kPauseInFlood : kUsualPause;
  }
}

void add_counts(const rusage& start, const rusage& end, RunUsage& usage) {
  usage.user_s = seconds_of(end.ru_utime) - seconds_of(start.ru_utime);
  usage.system_s = seconds_of(end.ru_stime) - seconds_of(start.ru_stime);
  usage.voluntary_switches = static_cast<double>(end.ru_nvcsw - start.ru_nvcsw);
  usage.involuntary_switches = static_cast<double>(end.ru_nivcsw - start.ru_nivcsw);
  usage.minor_faults = static_cast<double>(end.ru_minflt - start.ru_minflt);
  usage.major_faults = static_cast<double>(end.ru_majflt - start.ru_majflt);
  usage.peak_memory_bytes = 1024 * static_cast<double>(end.ru_maxrss);
}

std::system_error cannot_run(const RunRequest& request, int error) {
  return {error, std::generic_category(), fmt::format("cannot run '{}'", request.command.front())};
}

/// Returns nothing if the kernel cannot execute a file of that format.
std::optional<RunOutcome> run_file(const std::string& path, const std::vector<std::string>& words,
                                   const RunRequest& request, const HeldSignals& signals) {
  RunStreams streams(request.input);
  const CleanExec exec(path, words, environment_for(request, path));
  const std::optional<cpu_set_t> cpus = affinity_of(request.cpus);
  const auto prepare = [&] {
    signals.release();
    streams.make_standard();
  };
  Orphans orphans;
  const RunCounters counters(request.counters, request.count_migrations,
                             request.counters_would_slow && !request.insists_on_counters);

  const Clock::time_point start = Clock::now();
  const pid_t pid = exec.start(prepare, cpus);
  RunOutcome outcome;
  outcome.emulator = await_end(pid, request, streams, orphans, signals);
  const Clock::time_point end = Clock::now();

  RunUsage& usage = outcome.usage;
  if (outcome.emulator.empty()) outcome.emulator = emulator_of_process(pid);
  counters.read(pid, usage);
  const double runnable_s = runnable_seconds(pid);
  rusage counts{};
  if (::wait4(pid, &outcome.wait_status, 0, &counts) < 0) throw_errno("cannot wait for a program");

  if (exec.error() == ENOEXEC) return std::nullopt;
  if (exec.error() != 0) throw cannot_run(request, exec.error());

  const UsedBeforeExec ours = exec.used_before();
  const Clock::time_point exec_time = std::max(start, ours.time);  // it may have been killed first
  outcome.fork_s = std::chrono::duration<double>(exec_time - start).count();
  usage.wall_s = std::chrono::duration<double>(end - exec_time).count();
  usage.runnable_s = runnable_s - ours.runnable_s;
  add_counts(ours.counts, counts, usage);
  orphans.reap(pid);
  usage.orphans_cpu_s = orphans.cpu_s();
  usage.left_processes_running = orphans.any_is_running();
  outcome.last_error_line = streams.last_error_line();
  return outcome;
}

}  // namespace

RunOutcome run_once(const RunRequest& request, const HeldSignals& signals) {
  // Not left to `execvp`, whose search would be part of the program's time.
  protocol::PathBuffer buffer;
  const char* path = protocol::find_on_path(request.command.front().c_str(), buffer);
  if (path == nullptr) throw cannot_run(request, ENOENT);
  if (auto outcome = run_file(path, request.command, request, signals)) return *outcome;

  std::vector<std::string> as_script = {"/bin/sh", path};
  as_script.insert(as_script.end(), request.command.begin() + 1, request.command.end());
  if (auto outcome = run_file(as_script.front(), as_script, request, signals)) return *outcome;
  throw cannot_run(request, ENOEXEC);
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
