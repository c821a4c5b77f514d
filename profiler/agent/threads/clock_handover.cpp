#include "profiler/agent/threads/clock_handover.hpp"

#include <linux/futex.h>

#include <algorithm>

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/signal/agent_time.hpp"
#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/resource_use.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"

CALLSIFT_NEXT(pthread_getcpuclockid);

namespace callsift::agent {
namespace {

// Clocks cost as much as a thread does. While threads end faster than a timer would drive them, new
// ones get ticks, until they prove to be long-lived.
constexpr std::uint64_t kLeastGapBetweenEndsNs = 750'000;
constexpr std::uint64_t kBurstNs = 64 * kLeastGapBetweenEndsNs;

constinit std::atomic<std::uint64_t> ends_paid_until_ns{0};

bool threads_end_too_fast() { return ends_paid_until_ns > now_ns() + kBurstNs; }

}  // namespace

// A limit of 0 is left to the kernel to enforce, since some sandboxes report it and mean none.
bool has_signals_to_spare() {
  const rlim_t pending = soft_limit(RLIMIT_SIGPENDING);
  return pending == 0 || process.threads <= (pending + 2) / 4;
}

void count_thread_end() {
  const std::uint64_t now = now_ns();
  ends_paid_until_ns =
      std::clamp(ends_paid_until_ns.load(), now, now + 2 * kBurstNs) + kLeastGapBetweenEndsNs;
}

ClockHandover::Turn ClockHandover::prepare(pthread_t* programs_handle) {
  const protocol::Sampling& sampling = process.sampling;
  const bool wants_clock =
      sampling.perf_period_ns != 0 && current_mode() != protocol::Mode::finished &&
      !(sampling.ticks_may_stand_in && threads_end_too_fast()) && has_signals_to_spare();
  programs_handle_ = programs_handle;
  return waiting_ = wants_clock ? ++turns_ : 0;
}

// The waiter lends its priority, since neither thread would wait for the other in a bare run.
void ClockHandover::lock(std::uint32_t tid) {
  constexpr std::uint64_t kSpinNs = 100'000;
  constexpr timespec kMoment{0, kSpinNs};
  const std::uint64_t start = now_ns();
  for (std::uint32_t nobody = 0; !owner_.compare_exchange_strong(nobody, tid); nobody = 0) {
    if (now_ns() - start < kSpinNs) {
      pause_in_spin();
    } else if (system_call(SYS_futex, &owner_, FUTEX_LOCK_PI_PRIVATE, 0, 0) == 0) {
      return;
    } else {
      system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &kMoment, 0);
    }
  }
}

void ClockHandover::unlock(std::uint32_t tid) {
  if (owner_.compare_exchange_strong(tid, 0)) return;
  if (system_call(SYS_futex, &owner_, FUTEX_UNLOCK_PI_PRIVATE) != 0) owner_ = 0;
}

void ClockHandover::open_once(Turn turn, pthread_t thread, PerfClock& clock) {
  const auto own_tid = static_cast<std::uint32_t>(system_call(SYS_gettid));
  lock(own_tid);
  if (waiting_ == turn) {
    if (programs_handle_ != nullptr) *programs_handle_ = thread;
    clockid_t cpu_clock = 0;
    if (thread == pthread_self()) {
      clock.open(own_tid);
    } else if (CALLSIFT_CALL_NEXT(pthread_getcpuclockid)(thread, &cpu_clock) == 0) {
      clock.open(protocol::thread_of(cpu_clock));
    }
    waiting_ = 0;
  }
  unlock(own_tid);
}

void ClockHandover::as_creator(Turn turn, pthread_t thread, PerfClock& clock) {
  if (waiting_ != turn) return;
  const PlainModes plain;
  const InsideAgent inside;
  const SignalsHeld held;
  const AgentTime own(this_thread.state);
  open_once(turn, thread, clock);
}

void ClockHandover::as_new_thread(PerfClock& clock) {
  if (const Turn turn = waiting_) open_once(turn, pthread_self(), clock);
}

}  // namespace callsift::agent
