#include "profiler/recorder/sources/agent/clocks/kernel_trials.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <memory>
#include <system_error>
#include <vector>

#include "profiler/os/proc_files.hpp"
#include "profiler/os/spawning.hpp"
#include "profiler/protocol/cpu_timer.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/sink/journal.hpp"

namespace callsift {
namespace {

// The time of one signal; or 0 if none came, or minus `errno`.
using Result = std::int64_t;

volatile std::sig_atomic_t signals_seen = 0;

// Each signal is a gap in a loop that reads the clock.
Result time_signals() {
  constexpr std::uint64_t kPatienceNs = 100'000'000;
  std::array<std::uint64_t, 7> gaps{};
  const std::uint64_t deadline_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + kPatienceNs;
  for (std::uint64_t& gap : gaps) {
    const std::sig_atomic_t before = signals_seen;
    std::uint64_t quiet_ns = monotonic_ns();
    for (std::uint32_t round = 1;; ++round) {
      const std::uint64_t now_ns = monotonic_ns();
      if (signals_seen != before) break;
      quiet_ns = now_ns;
      if (round % 10'000 == 0 && read_clock(CLOCK_THREAD_CPUTIME_ID) > deadline_ns) return 0;
    }
    gap = monotonic_ns() - quiet_ns;
  }
  std::ranges::sort(gaps);
  return static_cast<Result>(std::max<std::uint64_t>(gaps[gaps.size() / 2], 1));
}

Result try_clock(protocol::PerfSignal signal) {
  constexpr std::uint64_t kPeriodNs = 150'000;
  constexpr rlimit kNoCoreFile{};
  setrlimit(RLIMIT_CORE, &kNoCoreFile);
  struct sigaction action {};
  action.sa_handler = [](int) { signals_seen = signals_seen + 1; };
  sigaction(number_of(signal), &action, nullptr);
  sigaddset(&action.sa_mask, number_of(signal));
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
  const auto clock =
      static_cast<int>(protocol::open_perf_clock(syscall, getpid(), kPeriodNs, signal, 0));
  const bool runs =
      clock >= 0 &&
      mmap(nullptr, protocol::kPageSize, PROT_READ, MAP_SHARED, clock, 0) != MAP_FAILED &&
      ioctl(clock, PERF_EVENT_IOC_ENABLE, 0) == 0;
  return runs ? time_signals() : -errno;
}

PerfClockFacts facts_from(const ForkedCall& trial, protocol::PerfSignal signal) {
  if (trial.pid() < 0) return {"no process could be started to try perf_event_open in"};
  const std::optional<Result> result = trial.result();
  trial.reap();
  if (result == 0) return {"this system's perf clock sends no signals"};
  if (result && *result > 0) {
    return {.signal = signal, .signal_ns = static_cast<std::uint64_t>(*result)};
  }
  return {fmt::format(
      "perf_event_open was refused ({}). It needs kernel.perf_event_paranoid at 2 or less, and a "
      "container that allows the call",
      result ? std::generic_category().message(static_cast<int>(-*result))
             : "a seccomp filter kills for it")};
}

using protocol::Ticks;

constexpr int kSignal = SIGURG;  // ignored by default, and by debuggers
constexpr std::uint64_t kMillisecondNs = 1'000'000;

volatile std::sig_atomic_t ticks_seen = 0;

/// The timer that the agent would use, on this thread.
class TrialTimer {
 public:
  TrialTimer() {
    struct sigaction action {};
    action.sa_handler = [](int) { ticks_seen = ticks_seen + 1; };
    action.sa_flags = SA_RESTART;
    sigaction(kSignal, &action, &old_action_);
    sigaddset(&action.sa_mask, kSignal);
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, &old_mask_);
    sigevent event = protocol::signal_for_thread(kSignal, syscall(SYS_gettid));
    if (syscall(SYS_timer_create, protocol::CpuClock::exact, &event, &timer_) != 0) error_ = errno;
  }
  TrialTimer(const TrialTimer&) = delete;
  TrialTimer& operator=(const TrialTimer&) = delete;
  ~TrialTimer() {
    if (error_ == 0) syscall(SYS_timer_delete, timer_);
    sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
    sigaction(kSignal, &old_action_, nullptr);
  }

  /// Why there is no timer, or 0.
  int error() const { return error_; }
  /// It may fire at once, which is no tick.
  void start() const {
    syscall(SYS_timer_settime, timer_, 0, &protocol::kOnEveryTick, nullptr);
    ticks_seen = 0;
  }

 private:
  struct sigaction old_action_ {};
  sigset_t old_mask_{};
  int timer_ = -1;
  int error_ = 0;
};

enum class Outcome { harmless, cut_short, no_tick, not_tried };

// Linux before 5.9 sends the signal from the tick's interrupt, and later ones as the call returns.
// Reading /dev/zero stops at a pending signal, which Linux 3.10 looks for only after each megabyte.
Outcome try_tick_in_long_call(const TrialTimer& timer, std::uint64_t tick_ns) {
  constexpr std::size_t kPartSize = (1 << 20) + 4096;
  constexpr int kMostCalls = 1000;  // of about a millisecond
  const Descriptor zeros(::open("/dev/zero", O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<char[]> buffer(new char[kPartSize]);
  const std::vector<iovec> parts(8, {buffer.get(), kPartSize});
  const auto read_all = [&] {
    return readv(zeros.get(), parts.data(), static_cast<int>(parts.size())) ==
           std::ssize(parts) * static_cast<ssize_t>(kPartSize);
  };
  if (!zeros) return Outcome::not_tried;
  // One tick in a thousand falls between the calls. Each delays the program's start, so more are
  // spent only where a kernel is likely to fail.
  const int enough_ticks = is_before_linux("6.0") ? 4 : 1;
  const std::uint64_t enough_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + enough_ticks * tick_ns;
  timer.start();
  for (int call = 0; call < kMostCalls; ++call) {
    if (!read_all()) return ticks_seen != 0 ? Outcome::cut_short : Outcome::not_tried;
    // On a slow machine, one call holds many ticks and brings one signal.
    if (ticks_seen >= enough_ticks ||
        (ticks_seen != 0 && read_clock(CLOCK_THREAD_CPUTIME_ID) > enough_ns)) {
      return Outcome::harmless;
    }
  }
  return Outcome::no_tick;
}

// A timer that another CPU looks after can fire just as its thread falls asleep. One tick in ten
// does so under gVisor.
Outcome try_ticks_beside_sleeps(const TrialTimer& timer) {
  constexpr int kEnoughTicks = 200;
  constexpr std::uint64_t kWorkNs = 100'000;
  constexpr timespec kSleep{0, 20'000};
  timer.start();
  const std::uint64_t deadline_ns =
      monotonic_ns() + 3500 * kMillisecondNs;  // an agent may be waiting
  while (ticks_seen < kEnoughTicks && monotonic_ns() < deadline_ns) {
    for (const std::uint64_t end_ns = monotonic_ns() + kWorkNs; monotonic_ns() < end_ns;) continue;
    if (nanosleep(&kSleep, nullptr) != 0) return Outcome::cut_short;
  }
  if (ticks_seen == 0) return Outcome::no_tick;
  return ticks_seen >= kEnoughTicks ? Outcome::harmless : Outcome::not_tried;
}

/// The CPU clock's next step: on Linux nanoseconds, since it is brought up to date when it is read.
std::uint64_t step_of_cpu_clock() {
  const std::uint64_t deadline_ns = monotonic_ns() + 1000 * kMillisecondNs;
  const std::uint64_t first = read_clock(CLOCK_THREAD_CPUTIME_ID);
  std::uint64_t next = first;
  while (next == first && monotonic_ns() < deadline_ns) next = read_clock(CLOCK_THREAD_CPUTIME_ID);
  return next - first;
}

void try_timers(KernelTrials& found) {
  const auto limit = [&](Ticks ticks, KnownKind kind) {
    found.ticks = ticks;
    found.tick_note = make_note(kind);
  };
  timespec coarse_step{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &coarse_step);
  // An interrupt can make any one step long.
  const std::uint64_t step = std::min(step_of_cpu_clock(), step_of_cpu_clock());
  const bool is_kept_elsewhere = step >= kMillisecondNs;
  found.tick_ns = std::max<std::uint64_t>(
      {kMillisecondNs, static_cast<std::uint64_t>(coarse_step.tv_nsec), step});

  const TrialTimer timer;
  if (timer.error() == EAGAIN) return limit(Ticks::nowhere, "no_spare_timers");
  const Outcome outcome = timer.error() != 0  ? Outcome::no_tick
                          : is_kept_elsewhere ? try_ticks_beside_sleeps(timer)
                                              : try_tick_in_long_call(timer, found.tick_ns);
  if (outcome == Outcome::no_tick) {
    limit(Ticks::nowhere, "no_cpu_timers");
  } else if (outcome != Outcome::harmless && is_kept_elsewhere) {
    limit(Ticks::nowhere, "harmful_cpu_timers");
  } else if (outcome == Outcome::cut_short ||
             (outcome == Outcome::not_tried && is_before_linux("5.9"))) {
    limit(Ticks::in_user_code, "kernel_time_unsampled");
  }
}

bool counts_switches() {
  rusage usage{};
  const auto has_any = [&] {
    return getrusage(RUSAGE_THREAD, &usage) == 0 && usage.ru_nvcsw + usage.ru_nivcsw != 0;
  };
  // The shortest sleep may be over before the thread has left its CPU.
  for (useconds_t sleep_us = 10; sleep_us <= 10'000 && !has_any(); sleep_us *= 10) usleep(sleep_us);
  return has_any();
}

// A real-time kernel leaves an `async` signal to another thread, so it could come in a system call.
protocol::PerfSignal gentlest_perf_signal() {
  using enum protocol::PerfSignal;
  utsname system{};
  uname(&system);
  if (std::strstr(system.version, "PREEMPT_RT") != nullptr && !is_before_linux("5.19"))
    return sigtrap;
  return is_before_linux("5.13") ? async_past_exec : async;
}

KernelTrials run_trials() {
  KernelTrials found;
  // In a child, since a seccomp filter may kill for the call. The system's first perf event takes
  // some 15 ms to open, so the other trials go on meanwhile.
  const protocol::PerfSignal signal = gentlest_perf_signal();
  const ForkedCall perf([&] { return try_clock(signal); });
  try_timers(found);
  found.counts_switches = counts_switches();
  found.counts_time_runnable =
      read_schedule(open_task_file({getpid(), getpid()}, "schedstat")).has_value();
  found.perf_clock = facts_from(perf, signal);
  return found;
}

}  // namespace

bool is_before_linux(const char* version) {
  utsname system{};
  uname(&system);
  return strverscmp(system.release, version) < 0;
}

const KernelTrials& kernel_trials() {
  static const KernelTrials found = run_trials();
  return found;
}

}  // namespace callsift
