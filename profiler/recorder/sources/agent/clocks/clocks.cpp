#include "profiler/recorder/sources/agent/clocks/clocks.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/sources/agent/clocks/kernel_trials.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kSecondNs = 1'000'000'000;
constexpr std::uint32_t kSharingHz = 1000;

std::uint32_t tick_hz() {
  return static_cast<std::uint32_t>((kSecondNs + kernel_tick_ns() / 2) / kernel_tick_ns());
}

std::uint32_t wanted_hz(const RecordSettings& settings) {
  // Sharing shows only where two threads are sampled on one line within a short time.
  const std::uint32_t default_hz = settings.sharing ? kSharingHz : tick_hz();
  return settings.frequency_hz != 0 ? settings.frequency_hz : default_hz;
}

// A clock's page counts against the user's locked memory, and most of that stays the program's.
// Under the old default of 64 KiB, perf's own allowance pays for a few dozen threads. That takes
// nothing from a program, unless it is on a kernel that charges io_uring's rings to the same sum.
std::uint32_t pages_for_perf_clocks() {
  constexpr rlim_t kAllThreads = rlim_t{2} * protocol::kMaxSlots;
  constexpr rlim_t kPerfAllowance = 128;
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const rlim_t quarter = geteuid() == 0 ? kAllThreads : limit.rlim_cur / 4 / protocol::kPageSize;
  const bool charges_rings = !is_before_linux("5.1") && is_before_linux("5.12");
  return static_cast<std::uint32_t>(
      std::clamp(quarter, charges_rings ? 2 : kPerfAllowance, kAllThreads));
}

bool has_own_filter(const ProcessFacts& process) {
  static const std::uint64_t own_filters = describe_process(getpid()).seccomp_filters;
  return process.seccomp_filters > own_filters ||
         process.seccomp_filters == ProcessFacts::kUncountedFilters;
}

std::string reason_against_perf_clock(const ProcessFacts& process) {
  if (process.is_traced) return "a debugger would stop at every sample";
  if (has_own_filter(process)) {
    return "a seccomp filter might kill the program for perf_event_open";
  }
  return kernel_trials().perf_clock.refusal;
}

}  // namespace

std::uint64_t kernel_tick_ns() { return kernel_trials().tick_ns; }

SamplingFacts sampling_facts(const RecordSettings& settings) {
  return {kernel_tick_ns(), kSecondNs / wanted_hz(settings), kernel_trials().perf_clock.refusal,
          kernel_trials().counts_switches};
}

Clocks choose_clocks(const RecordSettings& settings, const ProcessFacts& process) {
  const KernelTrials& kernel = kernel_trials();
  Clocks clocks{.frequency_hz = wanted_hz(settings)};
  protocol::Sampling& sampling = clocks.sampling;
  // A debugger stops at a real-time signal, but passes this one on in silence.
  sampling = {
      .kernel_tick_ns = kernel.tick_ns,
      .tick_signal = static_cast<std::uint32_t>(process.is_traced ? SIGVTALRM : SIGRTMAX - 3),
      .ticks = kernel.ticks,
      .ticks_may_stand_in = clocks.frequency_hz <= tick_hz(),
      .counts_switches = kernel.counts_switches,
      .stacks = settings.stacks,
      .switches = settings.switches,
      .sharing = settings.sharing,
      .may_ask_more = !has_own_filter(process)};
  if (sampling.ticks == protocol::Ticks::nowhere) {
    clocks.frequency_hz = 0;
    return clocks;
  }
  const std::uint64_t period_ns = kSecondNs / clocks.frequency_hz;
  const bool is_low = clocks.frequency_hz < tick_hz();
  if (is_low) sampling.kept_period_ns = period_ns;
  if (const std::string reason = reason_against_perf_clock(process); reason.empty()) {
    sampling.perf_period_ns = is_low ? std::max(kernel.tick_ns, period_ns / 4) : period_ns;
    sampling.perf_signal_ns = kernel.perf_clock.signal_ns;
    sampling.perf_pages = pages_for_perf_clocks();
    const bool needs_speed = !sampling.ticks_may_stand_in && !is_before_linux("5.19");
    sampling.perf_signal = needs_speed ? protocol::PerfSignal::sigtrap : kernel.perf_clock.signal;
  } else if (!sampling.ticks_may_stand_in) {
    clocks.refusal = make_note("tick_only", "", tick_hz(), clocks.frequency_hz, reason);
    clocks.frequency_hz = tick_hz();
  }
  return clocks;
}

}  // namespace callsift
