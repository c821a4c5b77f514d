#include "profiler/runs/machine/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include "profiler/analysis/costs/completeness.hpp"
#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/os/spawning.hpp"
#include "profiler/recorder/sink/journal.hpp"
#include "profiler/recorder/sources/agent/clocks/clocks.hpp"
#include "profiler/recorder/sources/agent/clocks/kernel_trials.hpp"
#include "profiler/recorder/sources/installed_files.hpp"
#include "profiler/runs/counters.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/recording_child.hpp"
#include "profiler/runs/statistics/profiling_cost.hpp"

namespace callsift {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::uint32_t kHighRate = 4000;

/// Ok, unless there is a `limit` to add to the finding.
Check check_of(const char* topic, const std::string& found, const std::string& limit) {
  if (limit.empty()) return {topic, Health::ok, found};
  return {topic, Health::limited, found + ' ' + limit};
}

/// With callsift itself as the program: a container may have no other.
Profile record_loop(const HeldSignals& signals, std::uint64_t frequency_hz) {
  const RecordingChild recorder(signals);
  const std::vector<std::string> flags = {"--stacks", "--no-switches", "-F",
                                          std::to_string(frequency_hz)};
  RunOutcome outcome = run_once({recorder.command(flags, {own_program(), kTrialCommand})}, signals);
  return recorder.take_recording(outcome, SampleDetail::merged);
}

Check check_sampling(const Profile& profile) {
  const std::string limit = kernel_trials().tick_limit();
  const double samples = effort_of(profile).samples;
  if (samples == 0) {
    const std::string why =
        !limit.empty() ? limit : fmt::to_string(fmt::join(wording_of(profile.notes), " "));
    return {"Sampling", Health::failed, "A trial took no samples. " + why};
  }
  return check_of(
      "Sampling",
      fmt::format("A trial took {} samples at {} Hz.", samples, profile.run.frequency_hz), limit);
}

Check check_stacks(const Profile& profile) {
  const Completeness stacks = stack_completeness(profile, cpu_time());
  const std::string found =
      fmt::format("{} of its {} stacks were complete.", stacks.complete, stacks.walked);
  if (2 * stacks.complete > stacks.walked) return {"Stacks", Health::ok, found};
  return {"Stacks", Health::limited,
          fmt::format("{} Check that '{}' is libunwind 1.6 or later.", found, libunwind_path())};
}

Check check_high_rate(const Profile& profile) {
  if (profile.run.frequency_hz >= kHighRate) {
    return {
        "High rates", Health::ok,
        fmt::format("A trial took {} samples at {} Hz.", effort_of(profile).samples, kHighRate)};
  }
  return {"High rates", Health::limited,
          fmt::format("Asked for {} Hz, a trial got {}. Higher rates, and fair shares of work that "
                      "a timer drives, need perf_event_open: set kernel.perf_event_paranoid to 2 "
                      "or less, and in a container add CAP_PERFMON.",
                      kHighRate, profile.run.frequency_hz)};
}

/// What the recorder does to a blocked thread, done to a child. Returns what failed, if anything.
std::string look_at_child() {
  const ForkedCall child([]() -> std::int64_t {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) ::pause();
  });
  const pid_t pid = child.pid();
  if (pid < 0) throw_errno("cannot start a process");
  std::string failure;
  if (!open_task_file({pid, pid}, "mem")) {
    failure = fmt::format("/proc/PID/mem cannot be opened ({})", std::strerror(errno));
  } else if (kernel_text(process_folder(pid) + "/syscall").empty()) {
    failure = "/proc/PID/syscall cannot be read";
  }
  ::kill(pid, SIGKILL);
  child.reap();
  return failure;
}

Check check_waits() {
  if (kernel_text("/proc/self/stat").empty()) {
    return {"Waits", Health::limited, "No process can be looked at. Mount /proc."};
  }
  if (!can_find_processes()) {
    return {"Waits", Health::limited,
            "/proc is that of another PID namespace, so no process can be looked at. Mount this "
            "namespace's own, as `unshare --mount-proc` does."};
  }
  if (!kernel_trials().counts_time_runnable) {
    return {"Waits", Health::limited,
            "There is no /proc/PID/schedstat, so waiting for a CPU counts as blocked, and only "
            "waits in the C library's usual calls have stacks. Use Linux itself, with "
            "CONFIG_SCHED_INFO."};
  }
  if (const std::string failure = look_at_child(); !failure.empty()) {
    return {
        "Waits", Health::limited,
        failure +
            ", so long waits get no stacks. Root can set kernel.yama.ptrace_scope to 1 or less, "
            "and in a container add CAP_SYS_PTRACE."};
  }
  return {"Waits", Health::ok, "Other processes can be looked at, as --switches needs."};
}

Check check_counters() {
  const Counter cycles(kCounterEvents.front());
  if (!cycles.counts()) {
    return {
        "Counters", Health::limited,
        fmt::format("Cycles cannot be counted: {}. Only `stat` uses counters.", cycles.remark())};
  }
  return {"Counters", Health::ok,
          cycles.remark().empty() ? "Cycles can be counted."
                                  : fmt::format("Cycles can be counted: {}.", cycles.remark())};
}

/// The least of several batches, since any one may be interrupted.
std::chrono::nanoseconds clock_read_cost() {
  constexpr int kBatches = 20;
  constexpr int kReads = 100;
  auto least = std::chrono::nanoseconds::max();
  for (int batch = 0; batch < kBatches; ++batch) {
    const Clock::time_point start = Clock::now();
    Clock::time_point end;
    for (int read = 0; read < kReads; ++read) end = Clock::now();
    least = std::min(least, (end - start) / kReads);
  }
  return least;
}

Check check_clock(const Conditions& conditions) {
  const std::string source =
      kernel_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  const std::chrono::nanoseconds cost = clock_read_cost();
  timespec step{};
  ::clock_getres(CLOCK_MONOTONIC, &step);
  const std::string found =
      fmt::format("The clock ({}) has steps of {} ns, and takes {} ns to read.",
                  source.empty() ? "unknown" : source, step.tv_nsec, cost.count());
  if (!conditions.invariant_counter) {
    return check_of(
        "Clock", found,
        "The time-stamp counter is not invariant, so cycles are no measure of time. An "
        "administrator can fix the CPU's frequency, or have the hypervisor expose invtsc.");
  }
  if (cost > 200ns || step.tv_nsec > 1000) {
    return check_of(
        "Clock", found,
        "That is poor for short timings. An administrator can boot with clocksource=tsc.");
  }
  return {"Clock", Health::ok, found + " The time-stamp counter is invariant."};
}

Check check_cpus() {
  const CpuList cpus = allowed_cpus();
  const std::string found = fmt::format("{} may be used: {}.", cpus.size(), cpu_list_text(cpus));
  if (const auto quota = cpu_quota(); quota && *quota < static_cast<double>(cpus.size())) {
    return check_of("CPUs", found,
                    fmt::format("The cgroup allows the time of only {:.3g}, and throttles a "
                                "program that takes more. Raise its limit, or use fewer threads.",
                                *quota));
  }
  const std::string governor = kernel_text(
      fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpus.front()));
  if (governor.empty() || governor == "performance") return {"CPUs", Health::ok, found};
  return check_of("CPUs", found,
                  fmt::format("Their speed follows the load (governor {}). For steadier timings, "
                              "root can run `cpupower frequency-set -g performance`.",
                              governor));
}

Check check_conditions(Conditions conditions) {
  conditions.invariant_counter = true;  // it is the clock's business
  const std::vector<std::string> verdict = wording_of(judge_conditions(conditions));
  if (verdict.empty()) {
    return {"Machine", Health::ok, "It is no emulator, and was not busy during these trials."};
  }
  return {"Machine", Health::limited,
          verdict.front() + (conditions.own_emulator.empty()
                                 ? " Stop other work, or choose an idle CPU with --cpu."
                                 : " Measure on an x86-64 machine, or a virtual one with KVM.")};
}

}  // namespace

void do_trial_work() {
  constexpr std::uint64_t kWorkNs = 150'000'000;
  const std::uint64_t end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + kWorkNs;
  // Seldom, since with the tick alone a thread that keeps reading its CPU clock can go unsampled.
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
    for (int step = 0; step < 20'000'000; ++step) asm volatile("");
  }
}

std::vector<Check> check_recording() {
  const HeldSignals signals;
  try {
    require_enterable(own_program());
    const Profile plain = record_loop(signals, std::nano::den / kernel_tick_ns());
    if (effort_of(plain).samples == 0) return {check_sampling(plain)};
    return {check_sampling(plain), check_stacks(plain),
            check_high_rate(record_loop(signals, kHighRate))};
  } catch (const std::runtime_error& error) {
    return {{"Sampling", Health::failed, fmt::format("A trial failed: {}", error.what())}};
  }
}

std::vector<Check> check_machine(const Conditions& conditions) {
  return {check_waits(), check_counters(), check_clock(conditions), check_cpus(),
          check_conditions(conditions)};
}

}  // namespace callsift
