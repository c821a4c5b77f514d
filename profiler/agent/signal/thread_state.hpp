// What the agent keeps for each thread.
#pragma once

#include <atomic>
#include <span>
#include <utility>

#include "profiler/agent/signal/perf_clock.hpp"
#include "profiler/agent/signal/sampling_budget.hpp"
#include "profiler/agent/signal/switch_rate.hpp"
#include "profiler/agent/signal/system_call.hpp"
#include "profiler/agent/signal/tick_reading.hpp"
#include "profiler/agent/signal/x86_64/processor.hpp"
#include "profiler/agent/signal/x86_64/processor_modes.hpp"
#include "profiler/protocol/records.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "unwinder/x86_64/trail.hpp"

namespace callsift::agent {

/// xorshift64*. The state must not be 0.
struct Random {
  std::uint64_t state = 1;

  /// Uniform in [0, bound).
  std::uint64_t below(std::uint64_t bound) {
    state ^= state >> 12;
    state ^= state << 25;
    state ^= state >> 27;
    return static_cast<std::uint64_t>(__uint128_t{state * 0x2545f4914f6cdd1d} * bound >> 64);
  }
};

/// The clocks as last read, and the state of the two ways in which samples are skipped.
struct CpuAccount {
  TickClocks clocks;
  std::uint64_t weight_since_reading_ns = 0;
  std::int64_t until_kept_ns = 0;
  std::int64_t rest_of_period_ns = 0;
  SamplingBudget budget;
  SwitchRate switch_rate;
  std::uint64_t samples = 0;
  long sleeps = -1;  // by the last tick
  // Of the perf clock.
  std::uint64_t signals_since_tick = 0;
  std::uint64_t silent_user_ticks = 0;
  std::uint64_t silent_since_cpu_ns = 0;
  std::uint64_t last_signal_end_ns = 0;
  std::uint64_t last_tick_ns = 0;
  greg_t last_signal_address = 0;
  bool has_timer = false;
  bool timer_was_paused = false;  // since the last tick
  bool paused_before_recording = false;
};

/// How often the thread makes wrapped calls, in cycles of the time-stamp counter, and the kernel's
/// counts as last read.
struct CallAccount {
  struct Lengths {
    std::uint64_t usual = 0;
    std::uint64_t most = 0;  // that is to be expected
  };

  std::uint64_t last_entry = 0;
  std::uint64_t mean_gap = 0;
  std::array<Lengths, 32> lengths{};  // by a hash of the function
  protocol::ThreadCounts counts{};
  std::uint64_t counted_at = 0;
  // Those two as they were for a call that a handler interrupted with calls of its own.
  protocol::ThreadCounts interrupted_counts{};
  std::uint64_t interrupted_counted_at = 0;
  std::uint64_t interrupted_call = 0;
  std::uint64_t io_walks = 0;
  std::uint64_t last_exit = 0;
  std::uint64_t room_between_calls = 0;  // for how many switches, at the most

  /// Leaving the CPU and coming back takes more than 2,048 cycles.
  std::uint64_t count_room_until(std::uint64_t now) {
    return room_between_calls += (now - last_exit) >> 11;
  }
};

/// Where the chain of wakes that leads to the thread comes from.
struct PathAccount {
  protocol::Link pending{};  // not yet sent, unless its `resumed_at` is 0
  std::uint64_t waker = 0;   // who may be owed the baton back
  std::uint64_t waited_for_locks = 0;
  std::uint64_t locks_counted_from = 0;
  // The last `poll`, until it is known who ended it.
  std::uint64_t poll_began_at = 0;
  std::uint64_t poll_ended_at = 0;
  bool poll_was_told = false;
  bool was_woken_in_poll = false;  // its next wait is then a poll too, and no read
};

struct LoopAccount {
  std::uint64_t rank = 0;        // of the loop's call: higher further up the stack
  std::uint64_t outer_rank = 0;  // of a loop that it runs inside, or 0
  std::uint64_t outer_began_at = 0;
  std::uint32_t inner_calls = 0;
  bool has_turned = false;
};

/// The part that each thread begins afresh.
struct ThreadRun {
  long tid = 0;
  int timer = -1;
  int destructor_rounds = 0;
  std::uint64_t stack_bottom = 0;  // the thread's own stack, all of it mapped above the pointer
  std::uint64_t stack_top = 0;
  bool waits_in_a_ring = false;  // so its timer counts user time alone
  Random random;
  CpuAccount cpu;
  CallAccount calls;
  PathAccount path;
  LoopAccount loop;
  std::uint64_t walk_ns = 0;                         // of the sample that is being taken
  std::array<std::uint64_t, 16> code_sent_lately{};  // with --sharing
  protocol::TeamId sent_team = 0;
  const protocol::Team* walked_team = nullptr;  // while the stack is its master's
  std::uint16_t started_teams = 0;  // a list, as in protocol::Team, of those that await their end
  std::uint32_t unfollowed_starts = 0;
};

/// Outlives its thread, and serves a later one.
struct ThreadState : ThreadRun {
  protocol::Slot* slot = nullptr;
  struct RegionThread* regions = nullptr;  // once one of its threads has marked a region
  PerfClock clock;                         // its creator may open it
  std::uint16_t spare_teams = 0;
  stack_t signal_stack{};
  void* walk_stack_top = nullptr;
  std::span<std::byte> room_for_children;  // for the environment, after `vfork`
  // A thread made by a raw `clone` may share its creator's thread-local storage.
  std::atomic<bool> in_use{false};

  std::size_t sent_depth = 0;   // the outer frames of `trail` that the recorder has too
  unwinder::Frame top_frame{};  // one that was captured without being walked, if not 0
  unwinder::Trail trail;
  struct PythonStack* python = nullptr;
};

/// All of the agent's thread-local storage.
struct ThreadLocal {
  ThreadState* owned = nullptr;    // from the thread's beginning to its exit
  ThreadState* state = nullptr;    // `owned`, while it is being sampled
  ThreadState* watched = nullptr;  // `state`, while the wait wrappers have work to do
  RegionThread* regions = nullptr;
  std::uint64_t start_of_uncounted_pass = 0;
  // Those of our signals that the program believes blocked, and the others it blocked with them.
  SignalMask believed_blocked = 0;
  SignalMask blocked_alongside = 0;
  SignalMask open_among_all = 0;         // those that it left out when it last blocked the rest
  SignalMask blocked_in_suspension = 0;  // the mask that it gave `sigsuspend`, meanwhile
  bool woken_for_nothing = false;        // that call ended, but ran no handler of the program's
  bool timer_paused = false;
  bool inside_agent = false;  // wrappers pass straight through
  bool holds_lock_for_fork = false;
  std::uint32_t masked_raw_call = 0;  // its number, while libc's `syscall` makes one
  std::array<std::byte, 48> unused{};
};
// glibc rounds static TLS up to this, and what that leaves over is room for the program's `dlopen`.
static_assert(sizeof(ThreadLocal) % 64 == 0);

extern constinit thread_local ThreadLocal this_thread [[gnu::tls_model("initial-exec")]];

class InsideAgent {
 public:
  InsideAgent() : was_inside_(this_thread.inside_agent) { this_thread.inside_agent = true; }
  InsideAgent(const InsideAgent&) = delete;
  InsideAgent& operator=(const InsideAgent&) = delete;
  ~InsideAgent() { this_thread.inside_agent = was_inside_; }

 private:
  bool was_inside_;
};

/// Keeps every handler, ours and the program's, out of a stretch of agent code.
class SignalsHeld {
 public:
  SignalsHeld() : before_(change_real_mask(SIG_SETMASK, kAllSignals)) {}
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { change_real_mask(SIG_SETMASK, before_); }

 private:
  PlainModes plain_;
  SignalMask before_;
};

/// For counters that only this thread writes.
inline void add_to(std::atomic<std::uint64_t>& counter, std::uint64_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace callsift::agent
