#include "profiler/recorder/sources/looks/watched_process.hpp"

#include <algorithm>

namespace callsift {
namespace {

const Wait* wait_of(RecordedSlot& slot) {
  return slot.watch() != nullptr ? slot.watch()->wait() : nullptr;
}

// OpenMP's locks and barriers name no holder, and wake their waiters without the C library. But if
// all of the team except one thread wait in the runtime, they wait for that one.
RecordedSlot* only_thread_at_work(std::deque<RecordedSlot>& slots) {
  RecordedSlot* found = nullptr;
  for (RecordedSlot& slot : slots) {
    const Wait* wait = wait_of(slot);
    if (slot.watch() == nullptr || (wait != nullptr && wait->in_openmp)) continue;
    // One that is parked on a condition is some other library's worker.
    if (wait != nullptr && wait->kind == protocol::WaitKind::condition) continue;
    if (found != nullptr) return nullptr;
    found = &slot;
  }
  return found;
}

void blame_own_holders(const WatchedProcess& process, Round round) {
  auto& [slots, reader] = process;
  std::optional<RecordedSlot*> at_work;
  for (RecordedSlot& waiter : slots) {
    const Wait* wait = wait_of(waiter);
    if (wait == nullptr || wait->object == kNone || !waiter.watch()->was_looked_at(round)) continue;
    if (wait->kind == protocol::WaitKind::mutex) {
      // A holder that is running will unlock, and be blamed by the wrapper then.
      const pid_t owner = reader.owner_of(waiter.task(), wait->kind, wait->address).tid;
      const auto holder = std::ranges::find(slots, owner, &RecordedSlot::own_tid);
      if (const Wait* held_up = holder != slots.end() ? wait_of(*holder) : nullptr) {
        waiter.watch()->blame(holder->thread(), held_up->place, wait->object);
      }
    } else if (wait->in_openmp) {
      if (!at_work) at_work = only_thread_at_work(slots);
      RecordedSlot* holder = *at_work;
      if (holder == nullptr) continue;
      const Wait* held_up = wait_of(*holder);
      const PlacedStack place = held_up != nullptr ? held_up->place : holder->last_running();
      if (place.stack != kNone) waiter.watch()->blame(holder->thread(), place, wait->object);
    }
  }
}

void blame_foreign(RecordedSlot& waiter, WaitObjectId lock, RecordedSlot& holder,
                   WaitReader& holders_reader, Round round) {
  constexpr std::uint64_t kJustNowNs = 200'000;
  ThreadWatch& watch = *waiter.watch();
  if (const std::optional<Wait> held_up = holder.watch()->glance(holders_reader)) {
    return watch.blame(holder.thread(), held_up->place, lock);
  }
  // An older sample may be of what it did before it took the lock.
  const std::uint64_t held_since_ns =
      watch.wait() != nullptr ? watch.idle_since_ns() : round.time_ns;
  if (holder.last_running_ns() + kJustNowNs < held_since_ns) return watch.defer_blame();
  watch.blame_running(holder.thread(), holder.last_running(), lock);
}

// The wrappers of one process know nothing of another's waiters, so these get no blame from them.
void blame_foreign_holders(const WatchedProcess& process, std::span<const WatchedProcess> all,
                           Round round) {
  for (RecordedSlot& waiter : process.slots) {
    const protocol::Slot& call = waiter.slot();
    const auto kind = static_cast<protocol::WaitKind>(call.call_kind.load());
    if (waiter.watch() == nullptr || !waiter.watch()->was_looked_at(round) || call.call_id == 0 ||
        (kind != protocol::WaitKind::mutex && kind != protocol::WaitKind::rwlock)) {
      continue;
    }
    const std::uint64_t address = call.call_object;
    const WaitReader::Owner owner = process.reader.owner_of(waiter.task(), kind, address);
    if (owner.tid == 0 || !owner.may_be_foreign ||
        std::ranges::count(process.slots, owner.tid, &RecordedSlot::own_tid) != 0) {
      continue;
    }
    for (const WatchedProcess& other : all) {
      const auto holder = std::ranges::find(other.slots, owner.tid, &RecordedSlot::own_tid);
      if (holder == other.slots.end() || holder->watch() == nullptr) continue;
      blame_foreign(waiter, process.reader.object(kind, address), *holder, other.reader, round);
      break;
    }
  }
}

}  // namespace

void blame_holders(std::span<const WatchedProcess> processes, Round round) {
  for (const WatchedProcess& process : processes) {
    blame_own_holders(process, round);
    if (processes.size() > 1) blame_foreign_holders(process, processes, round);
  }
}

}  // namespace callsift
