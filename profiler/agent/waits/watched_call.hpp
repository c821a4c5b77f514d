// Watches one call that may wait, or wake another thread. Every call costs two readings of the
// time-stamp counter. Only the long ones, and a random few of the rest, are looked at more closely.
#pragma once

#include <algorithm>
#include <cerrno>

#include "profiler/agent/signal/process_state.hpp"
#include "profiler/agent/signal/thread_state.hpp"
#include "profiler/agent/waits/batons.hpp"

namespace callsift::agent {

struct CallSite {
  const void* function = nullptr;
  Object awaited;
  Object released;
  Object used;  // a descriptor's channel
  unsigned descriptor = 0;
};

inline Object signals_to(std::uint64_t pid) {
  return {WaitKind::signal, pid, key_of(KeyOf::signals, pid)};
}

/// In cycles. A thread looks at about one short call in each such interval, and a call that lasts
/// for one is long. It grows when the process as a whole looks too often.
extern constinit std::atomic<std::uint64_t> call_interval;

/// Null when calls are not being watched: the wrapper then has nothing to do but pass the call on.
inline ThreadState* watched_thread() {
  ThreadState* thread = this_thread.watched;
  if (__builtin_expect(thread == nullptr, 1)) return nullptr;
  return !this_thread.inside_agent && *process.shared != nullptr && !checks_alignment() ? thread
                                                                                        : nullptr;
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
    if (site.released.address != 0) blame_ = take_blame(site.released, entry_);
    if (site.released.kind == WaitKind::semaphore && blame_ != 0) {
      was_holder_ = wait_entry(site.released).holder == thread.tid;
    }
    // The chance depends on nothing that this call will do, so weighing by its inverse is unbiased.
    // By the gaps alone, a wait that follows a burst of quick calls would hardly ever be chosen.
    luck_ = thread.random.below(interval_);
    odds_ = std::max(account.mean_gap, lengths_.usual);
    if (may_compute()) keep_counts_fresh();
    if (luck_ <= odds_) [[unlikely]]
      choose();
    if (site.awaited.address != 0) add_waiter(site.awaited, entry_);

    protocol::Slot& slot = *thread.slot;
    const Object& object = site.used.address != 0 ? site.used : site.awaited;
    outer_call_ = slot.call_id.load(std::memory_order_relaxed);
    slot.call_function.store(reinterpret_cast<std::uint64_t>(site.function),
                             std::memory_order_relaxed);
    slot.call_object.store(object.address, std::memory_order_relaxed);
    slot.call_key.store(object.key, std::memory_order_relaxed);
    slot.call_kind.store(static_cast<std::uint8_t>(object.kind), std::memory_order_relaxed);
    slot.call_id.store(entry_ + interval_, std::memory_order_release);
  }

  std::uint64_t entry() const { return entry_; }
  std::uint64_t length() const { return exit_ - entry_; }

  /// Before a call that may wait.
  [[gnu::always_inline]] void give_baton_back() {
    if (const std::uint64_t waker = std::exchange(thread_.path.waker, 0)) {
      pass_baton(thread_, post_of_return(waker), entry_);
    }
  }

  /// As soon as the call has returned. If false, nothing more may be done: the call may have been
  /// one that forks, or a handler may have forked during it.
  [[gnu::always_inline]] bool stop() {
    if (this_thread.watched == nullptr || *process.shared == nullptr) [[unlikely]]
      return false;
    thread_.slot->call_id.store(outer_call_, std::memory_order_release);
    thread_.calls.last_exit = exit_ = read_cycle_counter();
    lengths_.usual += std::min(length(), interval_) / 32 - lengths_.usual / 32;
    if (length() >= kShortestOutlier) {
      lengths_.most = std::max(std::min(2 * length(), interval_), lengths_.most / 8 * 7);
    }
    if (site_.awaited.address != 0) remove_waiter(site_.awaited);
    return true;
  }

  // Then what ended it.

  void ended_by(protocol::Cause cause) { cause_ = cause; }
  void turned_out_to_await(const Object& object) { late_object_ = &object; }

  /// False if nobody passed the baton during the call.
  [[gnu::always_inline]] bool take(Post post, LinkKind kind = LinkKind::event) {
    const std::uint64_t passed_at = time_passed(post);
    if (passed_at <= entry_) return false;
    cause_ = protocol::Cause::thread;
    if (kind == LinkKind::lock && !is_in_convoy(thread_, passed_at - entry_, exit_)) {
      if (length() < interval_) return true;
      kind = LinkKind::detour;
    }
    // The chain may come back to this thread.
    const bool keeps_past = kind == LinkKind::detour || kind == LinkKind::end;
    if (keeps_past) send_link_now(thread_);
    take_baton(thread_, *post.baton, kind, entry_, exit_);
    must_tell_ = keeps_past;
    return true;
  }

  /// After a call that may have woken a thread. A baton that was passed later than `rival` counts.
  [[gnu::always_inline]] void take_baton_back(std::uint64_t rival = 0) {
    if (length() < kQuickestSwitch) return;
    const Post post = post_of_return(thread_.tid);
    if (time_passed(post) <= std::max(entry_, rival)) return;
    take_baton(thread_, *post.baton, LinkKind::event, entry_, exit_);
    thread_.path.waker = 0;
  }

  /// True if it was looked at closely.
  [[gnu::always_inline]] bool conclude(std::uint64_t bytes = 0) {
    if (chance_ == 0 && length() < interval_ && !is_outlier() && luck_ >= blame_ && !must_tell_)
        [[likely]] {
      return false;
    }
    look_closely(bytes);
    return true;
  }

 private:
  static constexpr std::uint64_t kShortestOutlier = std::uint64_t{1} << 16;  // about 25 us
  static constexpr std::uint64_t kQuickestSwitch = std::uint64_t{1} << 11;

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

  void keep_counts_of_outer_call();
  void read_counts();
  void choose();
  void look_closely(std::uint64_t bytes);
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
  const Object* late_object_ = nullptr;
  protocol::Cause cause_ = protocol::Cause::unknown;
  bool must_tell_ = false;
  bool was_holder_ = false;
};

/// For a call that waits on an object, releases one, or both. It returns 0 if it was woken.
template <class Call>
[[gnu::always_inline]] inline std::uint64_t watch_meeting(ThreadState& thread, const CallSite& site,
                                                          const Call& call) {
  const bool waits = site.awaited.address != 0;
  WatchedCall watched(thread, site);
  if (waits) watched.give_baton_back();
  if (site.released.address != 0) pass_baton(thread, post_of(site.released), watched.entry());
  const std::uint64_t result = call();
  if (!watched.stop()) return result;
  const WaitKind kind = site.awaited.kind;
  if (!waits) {
    watched.take_baton_back();
  } else if (static_cast<int>(result) == 0 || kind == WaitKind::barrier) {
    const bool is_lock =
        kind == WaitKind::mutex || kind == WaitKind::rwlock || kind == WaitKind::file_lock;
    const Post post = post_of(site.awaited);
    if (kind == WaitKind::semaphore && site.awaited.key != 0) note_holder(site.awaited, thread.tid);
    // A thread that has been signalled may still have to wait long for the mutex.
    constexpr std::uint64_t kLongAfter = std::uint64_t{1} << 18;
    if (watched.take(post, is_lock ? LinkKind::lock : LinkKind::event) &&
        kind == WaitKind::condition && watched.length() > kLongAfter) {
      const Post mutex = post_of(site.released);
      if (time_passed(mutex) > time_passed(post) + kLongAfter) watched.take(mutex);
    }
  } else if (static_cast<int>(result) == ETIMEDOUT ||
             (static_cast<int>(result) < 0 && errno == ETIMEDOUT)) {
    watched.ended_by(protocol::Cause::timer);
  }
  watched.conclude();
  return result;
}

/// Once for each process, before any call is watched.
void calibrate_watched_calls();

}  // namespace callsift::agent
