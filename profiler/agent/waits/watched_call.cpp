#include "profiler/agent/waits/watched_call.hpp"

#include "profiler/agent/signal/agent_time.hpp"
#include "profiler/agent/signal/openmp/team_callers.hpp"
#include "profiler/agent/signal/ring_writer.hpp"
#include "profiler/agent/signal/stack_capture.hpp"
#include "profiler/agent/threads/thread_life.hpp"
#include "profiler/agent/waits/descriptors.hpp"

namespace callsift::agent {
namespace {

constexpr std::uint64_t kShortestInterval = std::uint64_t{1} << 18;  // about 0.1 ms
constexpr std::uint64_t kLongestInterval = std::uint64_t{1} << 32;
// A close look takes a few microseconds, so this many cost the process under 1% of one CPU.
constexpr std::uint32_t kLooksPerWindow = 32;
constexpr std::uint64_t kWindowNs = 40'000'000;

constinit std::atomic<std::uint32_t> looks_in_window{0};
constinit std::atomic<std::uint64_t> window_start_ns{0};
constinit std::uint64_t first_cycle = 0;
constinit std::uint64_t first_ns = 0;

// Races between threads only make the budget a little less exact.
void keep_to_budget(std::uint64_t now) {
  const std::uint32_t looks = looks_in_window.fetch_add(1, std::memory_order_relaxed) + 1;
  const std::uint64_t elapsed =
      now - std::min(now, window_start_ns.load(std::memory_order_relaxed));
  if (looks < kLooksPerWindow && elapsed < 2 * kWindowNs) return;
  looks_in_window = 0;
  window_start_ns = now;
  const double excess =
      static_cast<double>(looks * kWindowNs) / static_cast<double>(kLooksPerWindow * (elapsed + 1));
  const double interval = static_cast<double>(call_interval) * std::clamp(excess, 0.25, 2.0);
  call_interval =
      std::clamp(static_cast<std::uint64_t>(interval), kShortestInterval, kLongestInterval);
}

}  // namespace

constinit std::atomic<std::uint64_t> call_interval{kShortestInterval};

void calibrate_watched_calls() {
  first_cycle = read_cycle_counter();
  first_ns = now_ns();
}

void WatchedCall::keep_counts_of_outer_call() {
  CallAccount& account = thread_.calls;
  const std::uint64_t outer = thread_.slot->call_id.load(std::memory_order_relaxed);
  if (outer == 0 || std::exchange(account.interrupted_call, outer) == outer) return;
  account.interrupted_counts = account.counts;
  account.interrupted_counted_at = account.counted_at;
}

// With counts of its own, the call's time on the CPU can be told from its time off it.
void WatchedCall::read_counts() {
  const PlainModes plain;
  keep_counts_of_outer_call();
  thread_.calls.counts = read_thread_counts();
  thread_.calls.counted_at = entry_;
}

void WatchedCall::choose() {
  read_counts();
  chance_ = std::min(odds_ + 1, interval_);
}

protocol::CallSample WatchedCall::measure_wait(const protocol::ThreadCounts& now,
                                               std::uint64_t duration_ns) const {
  const protocol::ThreadCounts& before = thread_.calls.counts;  // some calls ago, unless chosen
  const bool is_chosen = chance_ != 0;
  // Rounded at random, so that it is right on average.
  const auto inverse_of = [&](std::uint64_t chance) {
    return static_cast<std::uint32_t>((interval_ + thread_.random.below(chance)) / chance);
  };
  const std::uint32_t stands_for = is_chosen ? inverse_of(chance_) : 0;
  const std::uint64_t voluntary = now.voluntary_switches - before.voluntary_switches;
  const std::uint64_t involuntary = now.involuntary_switches - before.involuntary_switches;
  const std::uint64_t elapsed = now.time_ns - before.time_ns;
  const std::uint64_t off_cpu =
      std::min(duration_ns, elapsed - std::min(elapsed, now.cpu_ns - before.cpu_ns));

  // A long call is always reported, so its time, and its first wait, stand for itself alone.
  const bool is_long = exit_ - entry_ >= interval_;
  const std::uint32_t times = is_long ? 1 : is_outlier() ? inverse_of(exit_ - entry_) : stands_for;
  // Counts that cover earlier calls too may not say whether this one waited or was preempted.
  constexpr std::uint64_t kLongestPreemptionNs = 20'000'000;
  const bool only_releases = site_.awaited.address == 0 && site_.released.address != 0;
  const bool is_clear =
      is_chosen || involuntary == 0 || site_.awaited.address != 0 || off_cpu > kLongestPreemptionNs;
  const bool gave_up_cpu = process.sampling.counts_switches ? voluntary != 0 && is_clear : is_long;
  // Nor whether it computed, after an earlier one had waited.
  const std::uint64_t earlier_ns = elapsed - std::min(elapsed, duration_ns);
  const bool computed = may_compute() && thread_.calls.counted_at != entry_ &&
                        off_cpu <= earlier_ns && off_cpu < duration_ns / 2;
  const bool waited = gave_up_cpu && !only_releases && !computed;
  const bool was_preempted = involuntary != 0 && (voluntary == 0 || only_releases);
  const std::uint64_t first = (is_long || is_outlier()) && waited && voluntary != 0 ? 1 : 0;
  Object object = late_object_ != nullptr ? *late_object_ : site_.awaited;
  if (site_.used.address != 0) object = {site_.used.kind, look_up_again(site_.descriptor).channel};
  return {.call_id = entry_ + interval_,
          .object = object.address,
          .key = object.key,
          .io_calls = site_.used.address != 0 ? times : 0,
          .waited_ns = waited ? off_cpu * times : 0,
          .preempted_ns = was_preempted ? off_cpu * times : 0,
          .voluntary_switches =
              static_cast<std::uint32_t>(first * times + (voluntary - first) * stands_for),
          .involuntary_switches = static_cast<std::uint32_t>(involuntary * stands_for),
          .kind = object.kind,
          .cause = cause_,
          .is_long = is_long};
}

void WatchedCall::look_closely(std::uint64_t bytes) {
  const PlainModes plain;
  const std::uint64_t start = now_ns();
  const double ns_per_cycle =
      static_cast<double>(start - first_ns) / static_cast<double>(exit_ - first_cycle);
  const auto in_ns = [&](std::uint64_t cycles) {
    return static_cast<std::uint64_t>(static_cast<double>(cycles) * ns_per_cycle);
  };
  if (!owns_this_memory()) return;
  keep_counts_of_outer_call();
  if (thread_.calls.interrupted_call == entry_ + interval_) {
    thread_.calls.counts = thread_.calls.interrupted_counts;
    thread_.calls.counted_at = thread_.calls.interrupted_counted_at;
  }
  const protocol::ThreadCounts counts = read_thread_counts();
  protocol::CallSample record = measure_wait(counts, in_ns(exit_ - entry_));
  // Calls are counted exactly elsewhere. For their callers alone, few walks are enough.
  constexpr std::uint32_t kFirstWalks = 32, kThinning = 8;
  const bool has_waited = (record.waited_ns | record.preempted_ns | record.voluntary_switches |
                           record.involuntary_switches) != 0;
  if (record.io_calls != 0 && !has_waited && !record.is_long &&
      ++thread_.calls.io_walks > kFirstWalks) {
    record.io_calls *= thread_.random.below(kThinning) == 0 ? kThinning : 0;
  }
  record.io_bytes = record.io_calls * bytes;
  thread_.calls.counts = counts;
  thread_.calls.counted_at = exit_;
  // Blame is kept with a chance in proportion to its size, up to certainty at one interval.
  if (luck_ < blame_) {
    record.released_ns = in_ns(std::max(blame_, interval_));
    record.released_object = site_.released.address;
    record.had_taken = was_holder_;
    record.released_key = site_.released.key;
    record.released_kind = site_.released.kind;
  }
  if (current_mode() == protocol::Mode::sampling &&
      (has_waited || (record.released_ns | record.io_calls) != 0)) {
    record.header = {protocol::RecordType::call_sample, sizeof record};
    record.time_ns = counts.time_ns;
    record.region_path = path_of(*shared_header(), *thread_.slot);
    const SignalsHeld held;
    protocol::Link& link = thread_.path.pending;
    if (link.resumed_at == exit_) link.resumed_ns = record.time_ns;
    send_once(*thread_.slot, thread_.path.pending);
    unwinder::Registers registers = unwinder::current_registers();
    run_on_walk_stack(thread_, [&] {
      if (!send_team_callers(thread_)) return;
      const auto callee = reinterpret_cast<std::uint64_t>(site_.function);
      send_with_stack(thread_, capture_stack(thread_, registers, callee), record.header,
                      record.stack);
    });
  }
  if (must_tell_) send_link_now(thread_);
  keep_to_budget(start);
  thread_.calls.last_exit = read_cycle_counter();
  const std::uint64_t elapsed = now_ns() - start;
  charge_sample(thread_,
                elapsed <= kSlowSampleNs ? elapsed : read_clock(CpuClock::exact) - counts.cpu_ns);
}

}  // namespace callsift::agent
