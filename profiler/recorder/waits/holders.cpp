#include "profiler/recorder/waits/holders.hpp"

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

}  // namespace

void blame_holders(std::deque<RecordedSlot>& slots, WaitReader& reader, std::uint64_t now_ns) {
  std::optional<RecordedSlot*> at_work;
  for (RecordedSlot& waiter : slots) {
    const Wait* wait = wait_of(waiter);
    if (wait == nullptr || wait->object == kNone || !waiter.watch()->was_looked_at(now_ns))
      continue;
    if (wait->kind == protocol::WaitKind::mutex) {
      // A holder that is running will unlock, and be blamed by the wrapper then.
      const pid_t owner = reader.owner_of(waiter.task(), wait->address);
      const auto holder = std::ranges::find(slots, owner, &RecordedSlot::own_tid);
      if (const Wait* held_up = holder != slots.end() ? wait_of(*holder) : nullptr) {
        waiter.watch()->blame(holder->thread(), held_up->place);
      }
    } else if (wait->in_openmp) {
      if (!at_work) at_work = only_thread_at_work(slots);
      RecordedSlot* holder = *at_work;
      if (holder == nullptr) continue;
      const Wait* held_up = wait_of(*holder);
      const PlacedStack place = held_up != nullptr ? held_up->place : holder->last_running();
      if (place.stack != kNone) waiter.watch()->blame(holder->thread(), place);
    }
  }
}

}  // namespace callsift
