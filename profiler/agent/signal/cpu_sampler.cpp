#include "profiler/agent/signal/cpu_sampler.hpp"

#include <algorithm>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/register_capture.hpp"
#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal/stack_capture.hpp"

namespace callsift::agent {
namespace {

// A sample that seems to have cost more than this may have been preempted.
constexpr std::uint64_t kDearSampleNs = 2'000'000;

struct Ticks {
  std::uint64_t user_ns;
  std::uint64_t kernel_ns;
};

// A long system call gathers many ticks into one signal, so ask the kernel how many there were.
Ticks take_ticks(CpuAccount& account) {
  const std::uint64_t all = read_clock(CpuClock::ticks);
  const std::uint64_t user = std::max(read_clock(CpuClock::user_ticks), account.user_ticks_ns);
  // A tick between the two readings makes this low; the next reading makes up for it.
  const std::uint64_t kernel = std::max(all - std::min(all, user), account.kernel_ticks_ns);
  const Ticks ticks{user - account.user_ticks_ns, kernel - account.kernel_ticks_ns};
  account.user_ticks_ns = user;
  account.kernel_ticks_ns = kernel;
  account.exact_ns = read_clock(CpuClock::exact);
  return ticks;
}

// One moment at random in each period: the rate is exact, and locks on to nothing in the program.
std::uint64_t weight_at_low_rate(ThreadState& thread, std::uint64_t ticks_ns) {
  const std::uint64_t period = process.sampling.tick_period_ns;
  CpuAccount& account = thread.cpu;
  std::uint64_t weight = 0;
  for (account.until_kept_tick_ns -= static_cast<std::int64_t>(ticks_ns);
       account.until_kept_tick_ns < 0; weight += period) {
    const auto moment = static_cast<std::int64_t>(thread.random.below(period));
    account.until_kept_tick_ns += account.rest_of_period_ns + moment;
    account.rest_of_period_ns = static_cast<std::int64_t>(period) - moment;
  }
  return weight;
}

// The recorder is told of the time all the same, or it would find it missing from the samples.
void send_without_stack(ThreadState& thread, std::uint64_t weight_ns, std::uint64_t time_ns,
                        protocol::RegionPath region_path) {
  write_record(*thread.slot, protocol::RecordType::unseen_cpu,
               protocol::UnseenCpu{.time_ns = time_ns,
                                   .weight_ns = weight_ns,
                                   .cpu_ns = thread.cpu.exact_ns,
                                   .region_path = region_path});
}

// Ticks pile up while the timer is paused, and no stack is known for them. The perf clock runs on.
void send_ticks_of_pause(ThreadState& thread, Ticks ticks, std::uint64_t time_ns) {
  if (thread.cpu.paused_before_recording) return;  // the recorder finds what is missing
  const std::uint64_t user_ns = process.sampling.perf_period_ns != 0 ? 0 : ticks.user_ns;
  send_without_stack(thread, user_ns + ticks.kernel_ns, time_ns,
                     path_of(*shared_header(), *thread.slot));
}

// Only the CPU clock can tell, and that was last read up to a tick before the sample began.
std::uint64_t cost_of_sample(const CpuAccount& account, std::uint64_t start_ns) {
  const std::uint64_t elapsed = now_ns() - start_ns;
  if (elapsed <= kDearSampleNs) return elapsed;
  const std::uint64_t since_tick = read_clock(CpuClock::exact) - account.exact_ns;
  const std::uint64_t before =
      process.sampling.perf_period_ns != 0 ? process.sampling.kernel_tick_ns : 0;
  return std::clamp(since_tick - std::min(since_tick, before), kDearSampleNs, elapsed);
}

void sample(ThreadState& thread, const ucontext_t& context, std::uint64_t weight_ns, bool in_kernel,
            std::uint64_t start_ns) {
  const protocol::RegionPath region_path = path_of(*shared_header(), *thread.slot);
  if (region_path == protocol::kPausedPath) {
    return send_without_stack(thread, weight_ns, start_ns, region_path);
  }
  CpuAccount& account = thread.cpu;
  account.budget.earn(weight_ns);
  if (account.budget.is_spent()) {
    account.skipped_ns += weight_ns;
    report(protocol::Trouble::thinned);
    return;
  }
  protocol::CpuSample record{.header = {protocol::RecordType::cpu_sample, sizeof record},
                             .time_ns = start_ns,
                             .weight_ns = weight_ns + std::exchange(account.skipped_ns, 0),
                             .cpu_ns = account.exact_ns,
                             .in_kernel = in_kernel,
                             .region_path = region_path};
  if (process.sampling.sharing && !in_kernel) send_registers(thread, context, start_ns);
  unwinder::Registers registers = unwinder::interrupted_registers(context);
  if (!send_with_stack(thread, capture_stack(thread, registers), record.header, record.stack)) {
    add_to(thread.slot->lost_cpu_ns, record.weight_ns);
  }
  const std::uint64_t cost = cost_of_sample(account, start_ns);
  account.budget.spend(cost);
  add_to(thread.slot->handler_ns, cost);
}

}  // namespace

void open_cpu_account(ThreadState& thread) {
  take_ticks(thread.cpu);
  const std::uint64_t period = process.sampling.tick_period_ns;
  thread.cpu.until_kept_tick_ns = static_cast<std::int64_t>(thread.random.below(period));
  thread.cpu.rest_of_period_ns = static_cast<std::int64_t>(period) - thread.cpu.until_kept_tick_ns;
}

bool has_untaken_ticks(const CpuAccount& account) {
  return read_clock(CpuClock::ticks) != account.user_ticks_ns + account.kernel_ticks_ns;
}

void note_timer_paused(CpuAccount& account) {
  if (std::exchange(account.timer_was_paused, true)) return;
  account.paused_before_recording = current_mode() != protocol::Mode::sampling;
}

void close_cpu_account(ThreadState& thread) {
  if (thread.cpu.timer_was_paused && current_mode() == protocol::Mode::sampling) {
    send_ticks_of_pause(thread, take_ticks(thread.cpu), now_ns());
  }
}

void on_tick(ThreadState& thread, const ucontext_t& context) {
  const protocol::Sampling& sampling = process.sampling;
  const std::uint64_t start = now_ns();
  Ticks ticks = take_ticks(thread.cpu);
  const bool was_paused = std::exchange(thread.cpu.timer_was_paused, false);
  if (current_mode() != protocol::Mode::sampling) return;
  std::uint64_t weight = ticks.user_ns + ticks.kernel_ns;
  if (was_paused && weight > sampling.kernel_tick_ns * 3 / 2) {
    return send_ticks_of_pause(thread, ticks, start);
  }
  // User-mode ticks pile up only while our signal is blocked. This stack did not spend them.
  if (ticks.user_ns > 3 * sampling.kernel_tick_ns) {
    send_without_stack(thread, weight, start, path_of(*shared_header(), *thread.slot));
    return;
  }
  if (sampling.ticks == protocol::Ticks::in_user_code && ticks.kernel_ns != 0) {
    // No signal came while the thread was in the kernel, so nothing says which call that was.
    send_without_stack(thread, std::exchange(ticks.kernel_ns, 0), start,
                       path_of(*shared_header(), *thread.slot));
    weight = ticks.user_ns;
  }
  if (sampling.perf_period_ns != 0) weight = ticks.kernel_ns;  // the perf clock covers user time
  if (sampling.tick_period_ns != 0) weight = weight_at_low_rate(thread, weight);
  if (weight != 0) sample(thread, context, weight, ticks.kernel_ns > ticks.user_ns, start);
}

void on_perf_signal(ThreadState& thread, const ucontext_t& context) {
  if (current_mode() != protocol::Mode::sampling) return;
  sample(thread, context, process.sampling.perf_period_ns, false, now_ns());
}

}  // namespace callsift::agent
