#include "profiler/agent/signal/cpu_sampler.hpp"

#include <algorithm>
#include <ratio>

#include "profiler/agent/signal/agent_time.hpp"
#include "profiler/agent/signal/handler.hpp"
#include "profiler/agent/signal/openmp/team_callers.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/program_memory.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal/stack_capture.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"
#include "profiler/agent/signal/x86_64/register_capture.hpp"
#include "profiler/agent/signal/x86_64/speed_probe.hpp"

namespace callsift::agent {
namespace {

using protocol::CpuSource;

struct Weight {
  std::uint64_t ns;
  CpuSource source;
};

// One moment at random in each period: the rate is exact, and locks on to nothing in the program.
std::uint64_t weight_at_low_rate(ThreadState& thread, std::uint64_t weight_ns) {
  const std::uint64_t period = process.sampling.kept_period_ns;
  if (period == 0) return weight_ns;
  CpuAccount& account = thread.cpu;
  std::uint64_t weight = 0;
  for (account.until_kept_ns -= static_cast<std::int64_t>(weight_ns); account.until_kept_ns < 0;
       weight += period) {
    const auto moment = static_cast<std::int64_t>(thread.random.below(period));
    account.until_kept_ns += account.rest_of_period_ns + moment;
    account.rest_of_period_ns = static_cast<std::int64_t>(period) - moment;
  }
  return weight;
}

// The recorder is told of the time all the same, or it would find it missing from the samples.
void send_without_stack(ThreadState& thread, Weight weight, std::uint64_t time_ns) {
  write_record(*thread.slot, protocol::RecordType::unseen_cpu,
               protocol::UnseenCpu{.time_ns = time_ns,
                                   .weight_ns = weight.ns,
                                   .cpu_ns = thread.cpu.clocks.exact_ns,
                                   .region_path = path_of(*shared_header(), *thread.slot),
                                   .source = weight.source});
}

// Ticks pile up while the timer is paused or its signal blocked, and no stack is known for them.
// The perf clock may have run on.
void send_delayed_ticks(ThreadState& thread, Ticks ticks, std::uint64_t time_ns) {
  if (thread.cpu.signals_since_tick <= 1) {
    send_without_stack(thread, {ticks.user_ns, CpuSource::user_tick}, time_ns);
  }
  send_without_stack(thread, {ticks.kernel_ns, CpuSource::kernel_tick}, time_ns);
}

// Only the CPU clock can tell, and that was last read up to a tick before the sample began.
std::uint64_t cost_since(const ThreadState& thread, std::uint64_t start_ns) {
  const std::uint64_t elapsed = now_ns() - start_ns;
  if (elapsed <= kSlowSampleNs) return elapsed;
  const CpuAccount& account = thread.cpu;
  const std::uint64_t since_reading = read_clock(CpuClock::exact) - account.clocks.exact_ns;
  return std::min(since_reading - std::min(since_reading, account.weight_since_reading_ns),
                  elapsed);
}

// Returns whether it walked the stack.
bool sample(ThreadState& thread, const ucontext_t& context, Weight weight, std::uint64_t start_ns) {
  weight.ns = weight_at_low_rate(thread, weight.ns);
  if (weight.ns == 0) return false;
  protocol::Slot& slot = *thread.slot;
  const protocol::RegionPath region_path = path_of(*shared_header(), slot);
  if (region_path == protocol::kPausedPath) {
    send_without_stack(thread, weight, start_ns);
    return false;
  }
  CpuAccount& account = thread.cpu;
  account.budget.earn(weight.ns);
  if (account.budget.is_spent()) {
    add_to(slot.skipped_cpu_ns, weight.ns);
    report(protocol::Trouble::thinned);
    return false;
  }
  const std::uint64_t skipped_ns = slot.skipped_cpu_ns.load(std::memory_order_relaxed);
  slot.skipped_cpu_ns.store(0, std::memory_order_relaxed);
  protocol::CpuSample record{.header = {protocol::RecordType::cpu_sample, sizeof record},
                             .time_ns = start_ns,
                             .weight_ns = weight.ns + skipped_ns,
                             .cpu_ns = account.clocks.exact_ns,
                             .source = weight.source,
                             .stands_for_skipped = skipped_ns != 0,
                             .was_blocked = has_just_unblocked(context),
                             .region_path = region_path,
                             .probe_cycles = probe_speed(account.samples++)};
  if (process.sampling.sharing && weight.source != CpuSource::kernel_tick) {
    send_registers(thread, context, start_ns);
  }
  send_once(*thread.slot, thread.path.pending);
  unwinder::Registers registers = unwinder::interrupted_registers(context);
  if (!send_team_callers(thread) ||
      !send_with_stack(thread, capture_stack(thread, registers), record.header, record.stack)) {
    add_to(slot.lost_cpu_ns, record.weight_ns);
  }
  return true;
}

// Returns when the handler ended.
std::uint64_t charge(ThreadState& thread, std::uint64_t start_ns, bool has_walked) {
  const std::uint64_t cost = cost_since(thread, start_ns);
  if (has_walked) thread.cpu.budget.spend(cost);
  charge_sample(thread, cost);
  return start_ns + cost;
}

// Ticks may always miss a loop's reading of the clock, but what it read is still near the top of
// its stack. Valgrind would complain of the search.
std::uint8_t find_reading_phase(const ThreadState& thread, const ucontext_t& context,
                                std::uint64_t time_ns) {
  std::array<std::uint64_t, 96> words{};
  const std::uint64_t from = (stack_in(context) & ~7) - sizeof words / 2;
  if (from < thread.stack_bottom || from >= thread.stack_top || runs_under_valgrind() ||
      !ProgramMemory().read(from, words)) {
    return 0;
  }
  const std::uint64_t tick_ns = process.sampling.kernel_tick_ns;
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::uint64_t read_ns =
        to_ns({static_cast<time_t>(words[index - 1]), static_cast<long>(words[index])});
    if (words[index] < std::nano::den && thread.cpu.last_tick_ns < read_ns && read_ns < time_ns) {
      return static_cast<std::uint8_t>(1 + read_ns % tick_ns * UINT8_MAX / tick_ns);
    }
  }
  return 0;
}

// The recorder looks for a rhythm in them.
void send_tick(ThreadState& thread, Ticks taken, bool in_kernel, long sleeps, std::uint64_t time_ns,
               std::uint8_t reading_phase = 0) {
  CpuAccount& account = thread.cpu;
  account.last_tick_ns = time_ns;
  const auto new_sleeps =
      static_cast<std::uint32_t>(sleeps - std::exchange(account.sleeps, sleeps));
  write_record(*thread.slot, protocol::RecordType::tick,
               protocol::Tick{.time_ns = time_ns,
                              .weight_ns = taken.all_ns(),
                              .cpu_ns = account.clocks.exact_ns,
                              .region_path = path_of(*shared_header(), *thread.slot),
                              .sleeps = new_sleeps,
                              .in_kernel = in_kernel,
                              .has_perf_clock = thread.clock.is_open(),
                              .reading_phase = reading_phase});
}

// The program may have turned its perf events off, or blocked their signal alone.
bool perf_clock_is_silent(CpuAccount& account, Ticks ticks) {
  constexpr std::uint64_t kPatience = 16;
  if (account.signals_since_tick != 0) {
    account.silent_user_ticks = 0;
    account.silent_since_cpu_ns = account.clocks.exact_ns;
  }
  account.silent_user_ticks += ticks.user_ns != 0 ? 1 : 0;
  return account.silent_user_ticks > kPatience &&
         account.clocks.exact_ns - account.silent_since_cpu_ns >
             kPatience * process.sampling.perf_period_ns;
}

void choose_clocks(ThreadState& thread, const ucontext_t& context, Ticks ticks,
                   const rusage& usage) {
  CpuAccount& account = thread.cpu;
  const SwitchRate::Counts counts{account.clocks.exact_ns,
                                  static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw)};
  if (!thread.clock.is_open()) {
    if ((mask_in(context.uc_sigmask) & mask_of(perf_signal())) != 0) return;
    if (!account.switch_rate.has_calmed(counts) ||
        !thread.clock.reopen(thread.tid, thread.slot->handler_ns)) {
      return;
    }
    account.silent_user_ticks = 0;
    account.silent_since_cpu_ns = counts.cpu_ns;
  } else if (perf_clock_is_silent(account, ticks) ||
             (process.sampling.ticks_may_stand_in && account.switch_rate.is_too_high(counts))) {
    thread.clock.close();
    account.switch_rate.start(counts);
  } else {
    thread.clock.close_first_if_late(counts.cpu_ns);
  }
}

// Such a tick found the kernel delivering the perf clock's signal, or returning from it.
bool follows_perf_signal(const CpuAccount& account, const ucontext_t& context,
                         std::uint64_t time_ns) {
  return address_in(context) == account.last_signal_address &&
         time_ns - account.last_signal_end_ns < process.sampling.perf_signal_ns + 10'000;
}

bool sample_tick(ThreadState& thread, const Interruption& at, Ticks ticks, bool had_perf_clock,
                 std::uint64_t time_ns) {
  const protocol::Sampling& sampling = process.sampling;
  if (at.is_in_agent) return false;
  if (had_perf_clock && ticks.user_ns > sampling.kernel_tick_ns * 3 / 2 &&
      thread.cpu.signals_since_tick == 1) {
    // Both signals were blocked until just now, so the perf clock's were merged into one.
    const std::uint64_t missed_ns =
        ticks.all_ns() - std::min(ticks.all_ns(), sampling.perf_period_ns);
    return sample(thread, at.context, {missed_ns, CpuSource::user_tick}, time_ns);
  }
  if (follows_perf_signal(thread.cpu, at.context, time_ns)) return false;
  if (!ticks_fall_in_kernel(thread) && ticks.kernel_ns != 0) {
    // No signal came while the thread was in the kernel, so nothing says which call that was.
    send_without_stack(thread, {std::exchange(ticks.kernel_ns, 0), CpuSource::kernel_tick},
                       time_ns);
  }
  const bool in_kernel = had_perf_clock || ticks.kernel_ns > ticks.user_ns;
  const Weight weight{had_perf_clock ? ticks.kernel_ns : ticks.all_ns(),
                      in_kernel ? CpuSource::kernel_tick : CpuSource::user_tick};
  return sample(thread, at.context, weight, time_ns);
}

}  // namespace

void open_cpu_account(ThreadState& thread) {
  CpuAccount& account = thread.cpu;
  account.has_timer = thread.timer >= 0;
  account.clocks.take();
  const protocol::ThreadCounts& counts = thread.calls.counts;
  account.switch_rate.start(
      {counts.cpu_ns, counts.voluntary_switches + counts.involuntary_switches});
  const std::uint64_t period = process.sampling.kept_period_ns;
  account.until_kept_ns = static_cast<std::int64_t>(thread.random.below(period));
  account.rest_of_period_ns = static_cast<std::int64_t>(period) - account.until_kept_ns;
  thread.slot->skipped_cpu_ns = 0;
}

void note_timer_paused(CpuAccount& account) {
  if (std::exchange(account.timer_was_paused, true)) return;
  account.paused_before_recording = current_mode() != protocol::Mode::sampling;
}

void close_cpu_account(ThreadState& thread) {
  if (current_mode() != protocol::Mode::sampling) return;
  CpuAccount& account = thread.cpu;
  const Ticks ticks = account.clocks.take();
  if (const std::uint64_t skipped_ns = thread.slot->skipped_cpu_ns.exchange(0)) {
    send_without_stack(thread, {skipped_ns, CpuSource::perf_clock}, now_ns());
  }
  if (!account.has_timer || ticks.all_ns() == 0) return;
  send_tick(thread, ticks, false, usage_of(RUSAGE_THREAD).ru_nvcsw, now_ns());
  const bool has_piled_up = account.timer_was_paused
                                ? !account.paused_before_recording
                                : ticks.all_ns() > 3 * process.sampling.kernel_tick_ns;
  if (has_piled_up) send_delayed_ticks(thread, ticks, now_ns());
}

void on_tick(ThreadState& thread, const Interruption& at) {
  const protocol::Sampling& sampling = process.sampling;
  CpuAccount& account = thread.cpu;
  const std::uint64_t start = now_ns();
  const Ticks taken = account.clocks.take();
  account.weight_since_reading_ns = 0;
  const bool was_paused = std::exchange(account.timer_was_paused, false);
  if (current_mode() != protocol::Mode::sampling || taken.all_ns() == 0) return;
  const Ticks found = account.clocks.found_at(at.context, taken,
                                              account.signals_since_tick * sampling.perf_signal_ns);
  const rusage usage = usage_of(RUSAGE_THREAD);
  const bool had_perf_clock = thread.clock.is_open();
  if (sampling.perf_period_ns != 0) choose_clocks(thread, at.context, found, usage);
  const bool may_spin = !had_perf_clock && usage.ru_nvcsw == account.sleeps;
  send_tick(thread, taken, found.kernel_ns != 0, usage.ru_nvcsw, start,
            may_spin ? find_reading_phase(thread, at.context, start) : 0);
  bool has_walked = false;
  if (was_paused && taken.all_ns() > sampling.kernel_tick_ns * 3 / 2) {
    // Otherwise the recorder finds what is missing.
    if (!account.paused_before_recording) send_delayed_ticks(thread, taken, start);
  } else if (taken.user_ns > 3 * sampling.kernel_tick_ns) {
    send_delayed_ticks(thread, taken, start);
  } else {
    has_walked = sample_tick(thread, at, found, had_perf_clock, start);
  }
  account.signals_since_tick = 0;
  charge(thread, start, has_walked);
}

void on_perf_signal(ThreadState& thread, const Interruption& at) {
  CpuAccount& account = thread.cpu;
  const std::uint64_t start = now_ns();
  const PerfClock::Firing firing = thread.clock.take_signal(at.info, thread.slot->handler_ns);
  ++account.signals_since_tick;
  if (current_mode() != protocol::Mode::sampling) return;
  // A thread that ticks never meet may still vanish, and its count then ends at the last reading.
  account.weight_since_reading_ns += firing.weight_ns;
  if (account.weight_since_reading_ns > process.sampling.kernel_tick_ns) {
    account.clocks.exact_ns = read_clock(CpuClock::exact);
    account.weight_since_reading_ns = 0;
  }
  const CpuSource source = firing.is_young ? CpuSource::young_perf_clock : CpuSource::perf_clock;
  const bool has_walked =
      !at.is_in_agent && sample(thread, at.context, {firing.weight_ns, source}, start);
  account.last_signal_address = address_in(at.context);
  account.last_signal_end_ns = charge(thread, start, has_walked);
  if (!thread.clock.is_due_to_vary()) return;
  bool has_varied = false;
  {
    const AgentTime own(&thread);
    has_varied = thread.clock.vary_period(thread.tid, thread.random.below(UINT32_MAX));
  }
  if (has_varied) thread.clock.forgive(thread.slot->handler_ns);
  account.last_signal_end_ns = now_ns();
}

}  // namespace callsift::agent
