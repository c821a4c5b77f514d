#include "profiler/recorder/clocks.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "profiler/recorder/kernel_trials.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kSecondNs = 1'000'000'000;
constexpr std::uint32_t kSharingHz = 1000;

// Before 5.19, the kernel kills a thread that has SIGTRAP blocked when the perf clock fires.
bool perf_signals_are_safe() {
  utsname system{};
  uname(&system);
  return strverscmp(system.release, "5.19") >= 0;
}

// Never with kernel time: a signal in the middle of a system call would cut it short.
Descriptor open_perf_clock(pid_t pid, std::uint64_t period_ns) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = period_ns;
  event.exclude_kernel = event.exclude_hv = 1;
  event.inherit = event.inherit_thread = event.remove_on_exec = event.sigtrap = 1;
  event.sig_data = protocol::kPerfSignalData;
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

// Large if later ticks come back near the first one's place in the period. An early return is
// worse, since it repeats more often.
double crowding_of_ticks(std::uint64_t period_ns, std::uint64_t tick_ns) {
  constexpr std::uint64_t kTicksAhead = 32;
  double crowding = 0;
  for (std::uint64_t ticks = 1; ticks <= kTicksAhead; ++ticks) {
    const std::uint64_t phase = ticks * tick_ns % period_ns;
    crowding += 1 / static_cast<double>(1 + ticks * std::min(phase, period_ns - phase));
  }
  return crowding;
}

}  // namespace

std::uint64_t kernel_tick_ns() { return kernel_trials().tick_ns; }

std::uint64_t longest_period_ns(const RecordSettings& settings) {
  return std::max(kernel_tick_ns(), settings.frequency_hz ? kSecondNs / settings.frequency_hz : 0);
}

std::uint64_t period_out_of_step(std::uint64_t wanted_ns, std::uint64_t tick_ns) {
  constexpr std::uint64_t kSteps = 100;
  const std::uint64_t step_ns = wanted_ns / 100 / kSteps;
  std::array<std::uint64_t, 2 * kSteps + 1> periods{};
  for (std::uint64_t index = 0; index < periods.size(); ++index) {
    periods[index] = wanted_ns - kSteps * step_ns + index * step_ns;
  }
  return std::ranges::min(periods, {}, [&](auto ns) { return crowding_of_ticks(ns, tick_ns); });
}

Clocks start_clocks(const RecordSettings& settings, pid_t pid, bool handles_traps, bool is_traced) {
  const std::uint64_t tick_ns = kernel_tick_ns();
  const auto tick_hz = static_cast<std::uint32_t>((kSecondNs + tick_ns / 2) / tick_ns);
  // Sharing shows only where two threads are sampled on one line within a short time.
  const std::uint32_t default_hz = settings.sharing ? kSharingHz : tick_hz;
  Clocks clocks{.frequency_hz = settings.frequency_hz != 0 ? settings.frequency_hz : default_hz};
  // A debugger stops at a real-time signal, but passes this one on in silence.
  clocks.sampling = {
      .kernel_tick_ns = tick_ns,
      .tick_signal = static_cast<std::uint32_t>(is_traced ? SIGVTALRM : SIGRTMAX - 3),
      .ticks = kernel_trials().ticks,
      .counts_switches = kernel_trials().counts_switches,
      .stacks = settings.stacks,
      .switches = settings.switches,
      .sharing = settings.sharing};
  if (clocks.sampling.ticks == protocol::Ticks::nowhere) {
    clocks.frequency_hz = 0;
    return clocks;
  }
  const std::uint64_t period_ns = kSecondNs / clocks.frequency_hz;
  if (clocks.frequency_hz < tick_hz) clocks.sampling.tick_period_ns = period_ns;
  if (clocks.frequency_hz <= tick_hz) return clocks;

  const std::uint64_t perf_period_ns = period_out_of_step(period_ns, tick_ns);
  std::string reason;
  if (is_traced) {
    reason = "a debugger would stop at every sample";
  } else if (!handles_traps) {
    reason = "the parent process had no faster clock";
  } else if (!perf_signals_are_safe()) {
    reason = "a faster clock needs Linux 5.19";
  } else if (clocks.perf_event = open_perf_clock(pid, perf_period_ns); !clocks.perf_event) {
    reason = fmt::format(
        "perf_event_open was refused ({}). It needs kernel.perf_event_paranoid at 2 or less, and "
        "a container that allows the call",
        std::generic_category().message(errno));
  } else {
    clocks.sampling.perf_period_ns = perf_period_ns;
    return clocks;
  }
  clocks.refusal = fmt::format("Sampled at the kernel's tick, {} Hz, and not at {} Hz: {}.",
                               tick_hz, clocks.frequency_hz, reason);
  clocks.frequency_hz = tick_hz;
  return clocks;
}

}  // namespace callsift
