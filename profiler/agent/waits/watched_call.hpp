// Watches one call that may wait, or wake another thread. Every call costs two readings of the
// time-stamp counter. Only the long ones, and a random few of the rest, are looked at more closely.
#pragma once

#include <algorithm>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/waits/wait_table.hpp"

namespace callsift::agent {

using protocol::WaitKind;

struct Object {
  WaitKind kind = WaitKind::none;
  std::uint64_t address = 0;
};

struct CallSite {
  const void* function = nullptr;
  Object awaited;
  Object released;
};

/// In cycles. A thread looks at about one short call in each such interval, and a call that lasts
/// for one is long. It grows when the process as a whole looks too often.
extern constinit std::atomic<std::uint64_t> call_interval;

/// Null when calls are not being watched: the wrapper then has nothing to do but pass the call on.
inline ThreadState* watched_thread() {
  ThreadState* thread = this_thread.watched;
  if (__builtin_expect(thread == nullptr, 1)) return nullptr;
  return !this_thread.inside_agent && *process.shared != nullptr ? thread : nullptr;
}

/// Has no destructor, so that cancellation and `longjmp` may leave it at any point.
class WatchedCall {
 public:
  [[gnu::always_inline]] WatchedCall(ThreadState& thread, const CallSite& site)
      : thread_(thread),
        site_(site),
        lengths_(thread.calls.lengths[kind_of(site)]),
        interval_(call_interval.load(std::memory_order_relaxed)),
        entry_(read_cycle_counter()) {
    CallAccount& account = thread.calls;
    const std::uint64_t gap = std::min(entry_ - account.last_entry, 8 * interval_);
    account.last_entry = entry_;
    account.count_room_until(entry_);
    account.mean_gap += gap / 8 - account.mean_gap / 8;
    if (site.released.address != 0) blame_ = take_blame(site.released.address, entry_);
    // The chance depends on nothing that this call will do, so weighing by its inverse is unbiased.
    // By the gaps alone, a wait that follows a burst of quick calls would hardly ever be chosen.
    luck_ = thread.random.below(interval_);
    odds_ = std::max(account.mean_gap, lengths_.usual);
    if (may_compute()) keep_counts_fresh();
    if (luck_ <= odds_) [[unlikely]]
      choose();
    if (site.awaited.address != 0) add_waiter(site.awaited.address, entry_);

    protocol::Slot& slot = *thread.slot;
    outer_call_ = slot.call_id.load(std::memory_order_relaxed);
    slot.call_function.store(reinterpret_cast<std::uint64_t>(site.function),
                             std::memory_order_relaxed);
    slot.call_object.store(site.awaited.address, std::memory_order_relaxed);
    slot.call_kind.store(static_cast<std::uint8_t>(site.awaited.kind), std::memory_order_relaxed);
    slot.call_id.store(entry_ + interval_, std::memory_order_release);
  }

  [[gnu::always_inline]] void finish() {
    // The call may have been one that forks, or a handler may have forked during it.
    if (this_thread.watched == nullptr || *process.shared == nullptr) [[unlikely]]
      return;
    thread_.slot->call_id.store(outer_call_, std::memory_order_release);
    thread_.calls.last_exit = exit_ = read_cycle_counter();
    lengths_.usual += std::min(exit_ - entry_, interval_) / 32 - lengths_.usual / 32;
    if (exit_ - entry_ >= kShortestOutlier) {
      lengths_.most = std::max(std::min(2 * (exit_ - entry_), interval_), lengths_.most / 8 * 7);
    }
    if (site_.awaited.address != 0) remove_waiter(site_.awaited.address);
    if (chance_ != 0 || exit_ - entry_ >= interval_ || is_outlier() || luck_ < blame_) [[unlikely]]
      look_closely();
  }

 private:
  static constexpr std::uint64_t kShortestOutlier = std::uint64_t{1} << 16;  // about 25 us

  // One function, such as `syscall`, may both wait and wake.
  static std::size_t kind_of(const CallSite& site) {
    const auto function = reinterpret_cast<std::uint64_t>(site.function);
    return (function + (site.awaited.address != 0 ? 1 : 0)) * 0x9e3779b97f4a7c15 >> 59;
  }

  // As a large `write` does. A call on a lock is long only if it waits.
  bool may_compute() const { return site_.awaited.address == 0 && site_.released.address == 0; }

  // Old counts would lay earlier waits on a call that is looked at for its length. Luck already
  // says whether this one can be, and the age is what it would be then.
  void keep_counts_fresh() {
    age_of_counts_ = entry_ - thread_.calls.counted_at;
    if (age_of_counts_ < std::max(lengths_.most / 16, kShortestOutlier)) return;
    foreseen_length_ = lengths_.most;
    if (odds_ < luck_ && luck_ < foreseen_length_) read_counts();
  }

  // Such a call would seldom have been chosen, so its chance is that of its length instead.
  bool is_outlier() const {
    const std::uint64_t length = exit_ - entry_;
    return luck_ < length && length >= std::max(4 * odds_, kShortestOutlier) &&
           (length <= foreseen_length_ || length > 2 * age_of_counts_);
  }

  void read_counts();
  void choose();
  void look_closely();
  protocol::CallSample measure_wait(const protocol::ThreadCounts& now,
                                    std::uint64_t duration_ns) const;

  ThreadState& thread_;
  const CallSite& site_;
  CallAccount::Lengths& lengths_;
  const std::uint64_t interval_;
  std::uint64_t entry_;
  std::uint64_t exit_ = 0;
  std::uint64_t luck_ = 0;
  std::uint64_t odds_ = 0;
  std::uint64_t age_of_counts_ = 0;
  std::uint64_t foreseen_length_ = 0;  // up to which they are read afresh
  std::uint64_t blame_ = 0;
  std::uint64_t outer_call_ = 0;
  std::uint64_t chance_ = 0;  // in `interval_`, if it was chosen
};

/// Once for each process, before any call is watched.
void calibrate_watched_calls();

}  // namespace callsift::agent
