#include "profiler/agent/clock_handover.hpp"

#include <linux/futex.h>

#include <algorithm>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/own_time.hpp"
#include "profiler/agent/signal/process_state.hpp"

CALLSIFT_NEXT(pthread_getcpuclockid);

namespace callsift::agent {
namespace {

// The low bits of the state. The rest is the turn.
enum Step : std::uint8_t { unclaimed, opening, awaited, done, steps };

// Clocks cost as much as a thread does. While threads end faster than a timer would drive them, new
// ones get ticks, until they prove to be long-lived.
constexpr std::uint64_t kLeastGapBetweenEndsNs = 750'000;
constexpr std::uint64_t kBurstNs = 64 * kLeastGapBetweenEndsNs;

constinit std::atomic<std::uint64_t> ends_paid_until_ns{0};

bool threads_end_too_fast() { return ends_paid_until_ns > now_ns() + kBurstNs; }

}  // namespace

void count_thread_end() {
  const std::uint64_t now = now_ns();
  ends_paid_until_ns =
      std::clamp(ends_paid_until_ns.load(), now, now + 2 * kBurstNs) + kLeastGapBetweenEndsNs;
}

ClockHandover::Turn ClockHandover::prepare() {
  const protocol::Sampling& sampling = process.sampling;
  const bool wants_clock = sampling.perf_period_ns != 0 &&
                           current_mode() != protocol::Mode::finished &&
                           !(sampling.ticks_may_stand_in && threads_end_too_fast());
  const Turn turn = (state_ / steps + 1) * steps;
  state_ = turn + (wants_clock ? unclaimed : done);
  return turn;
}

bool ClockHandover::claim(Turn turn) {
  std::uint32_t expected = turn + unclaimed;
  return state_.compare_exchange_strong(expected, turn + opening);
}

void ClockHandover::finish(Turn turn) {
  if (state_.exchange(turn + done) == turn + awaited) {
    system_call(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }
}

void ClockHandover::await(Turn turn) {
  constexpr std::uint64_t kSpinNs = 100'000;
  const std::uint64_t start = now_ns();
  while (state_ == turn + opening && now_ns() - start < kSpinNs) __builtin_ia32_pause();
  std::uint32_t expected = turn + opening;
  state_.compare_exchange_strong(expected, turn + awaited);
  while (state_ == turn + awaited) {
    system_call(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, turn + awaited, 0);
  }
}

void ClockHandover::as_creator(Turn turn, const pthread_t* thread, PerfClock& clock) {
  if (state_ != turn + unclaimed && state_ != turn + opening) return;
  const InsideAgent inside;
  const SignalsHeld held;
  const OwnTime own(this_thread.state);
  if (!claim(turn)) return await(turn);
  clockid_t cpu_clock = 0;
  if (CALLSIFT_CALL_NEXT(pthread_getcpuclockid)(*thread, &cpu_clock) == 0) {
    clock.open(protocol::thread_of(cpu_clock));
  }
  finish(turn);
}

void ClockHandover::as_new_thread(PerfClock& clock) {
  const Turn turn = state_ / steps * steps;
  if (!claim(turn)) return await(turn);
  clock.open(system_call(SYS_gettid));
  finish(turn);
}

}  // namespace callsift::agent
