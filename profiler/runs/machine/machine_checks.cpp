// Tries what the kernel lets us see, and how steady the machine's clock and CPUs are.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <chrono>
#include <cstring>

#include "profiler/os/kernel_files.hpp"
#include "profiler/os/proc_files.hpp"
#include "profiler/recorder/sources/agent/kernel_trials.hpp"
#include "profiler/runs/counters.hpp"
#include "profiler/runs/machine/checks.hpp"
#include "profiler/runs/machine/machine_watch.hpp"

namespace callsift {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// What the recorder does to a blocked thread, done to a child. Returns what failed, if anything.
std::string look_at_child() {
  const pid_t pid = ::fork();
  if (pid < 0) throw_errno("cannot start a process");
  if (pid == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) ::pause();
  }
  std::string failure;
  if (!open_task_file({pid, pid}, "mem")) {
    failure = fmt::format("/proc/PID/mem cannot be opened ({})", std::strerror(errno));
  } else if (kernel_text(process_folder(pid) + "/syscall").empty()) {
    failure = "/proc/PID/syscall cannot be read";
  }
  ::kill(pid, SIGKILL);
  ::waitpid(pid, nullptr, 0);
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
    return {
        "Clock", Health::limited,
        found +
            " The time-stamp counter is not invariant, so cycles are no measure of time. "
            "An administrator can fix the CPU's frequency, or have the hypervisor expose invtsc."};
  }
  if (cost > 200ns || step.tv_nsec > 1000) {
    return {
        "Clock", Health::limited,
        found + " That is poor for short timings. An administrator can boot with clocksource=tsc."};
  }
  return {"Clock", Health::ok, found + " The time-stamp counter is invariant."};
}

Check check_cpus() {
  const CpuList cpus = allowed_cpus();
  const std::string found = fmt::format("{} may be used: {}.", cpus.size(), cpu_list_text(cpus));
  if (const auto quota = cpu_quota(); quota && *quota < static_cast<double>(cpus.size())) {
    return {
        "CPUs", Health::limited,
        fmt::format("{} The cgroup allows the time of only {:.3g}, and throttles a program that "
                    "takes more. Raise its limit, or use fewer threads.",
                    found, *quota)};
  }
  const std::string governor = kernel_text(
      fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpus.front()));
  if (!governor.empty() && governor != "performance") {
    return {"CPUs", Health::limited,
            fmt::format(
                "{} Their speed follows the load (governor {}). For steadier timings, root can run "
                "`cpupower frequency-set -g performance`.",
                found, governor)};
  }
  return {"CPUs", Health::ok, found};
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

std::vector<Check> check_machine(const Conditions& conditions) {
  return {check_waits(), check_counters(), check_clock(conditions), check_cpus(),
          check_conditions(conditions)};
}

}  // namespace callsift
