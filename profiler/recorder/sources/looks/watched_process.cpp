#include "profiler/recorder/sources/looks/watched_process.hpp"

#include <algorithm>

namespace callsift {
namespace {

ThreadWatch* thread_of(const WatchedProcess& process, pid_t own_tid) {
  const auto found = std::ranges::find(process.threads, own_tid, &ThreadWatch::own_tid);
  return found != process.threads.end() ? *found : nullptr;
}

// OpenMP's locks and barriers name no holder, and wake their waiters without the C library. But if
// all of the team except one thread wait in the runtime, they wait for that one.
ThreadWatch* only_thread_at_work(const WatchedProcess& process) {
  ThreadWatch* found = nullptr;
  for (ThreadWatch* thread : process.threads) {
    const Wait* wait = thread->wait();
    // One that is parked on a condition is some other library's worker.
    if (wait != nullptr && (wait->in_openmp || wait->kind == WaitKind::condition)) continue;
    if (found != nullptr) return nullptr;
    found = thread;
  }
  return found;
}

// For a holder that no wrapper will blame as it unlocks.
void blame_where_it_is(ThreadWatch& waiter, WaitObjectId lock, ThreadWatch& holder,
                       WaitReader& holders_reader, Round round, State if_running) {
  constexpr std::uint64_t kJustNowNs = 200'000;
  waiter.awaits(holder.thread(), LinkKind::lock);
  if (const std::optional<Wait> held_up = holder.glance(holders_reader)) {
    return waiter.blame(holder.thread(), held_up->place, lock);
  }
  // An older sample may be of what it did before it took the lock.
  const std::uint64_t held_since_ns = waiter.wait() ? waiter.idle_since_ns() : round.time_ns;
  const auto [place, sampled_ns] = holder.last_running();
  if (sampled_ns + kJustNowNs < held_since_ns) return waiter.defer_blame();
  waiter.blame_running(holder.thread(), place, lock, if_running);
}

void blame_own_holders(WatchedProcess& process, Round round) {
  std::optional<ThreadWatch*> at_work;
  for (ThreadWatch* waiter : process.threads) {
    const Wait* wait = waiter->wait();
    if (wait == nullptr || !waiter->was_looked_at(round)) continue;
    if (const ThreadWatch* joined =
            wait->joined != 0 ? thread_of(process, wait->joined) : nullptr) {
      waiter->awaits(joined->thread(), LinkKind::end);
    }
    if (wait->object == kNone || process.reader.is_gil(wait->address)) continue;
    const bool is_unwrapped_rwlock =
        wait->kind == WaitKind::rwlock && !process.reader.has_wrappers();
    if (wait->kind == WaitKind::mutex || is_unwrapped_rwlock) {
      // A holder that is running will unlock, and be blamed by the wrapper then.
      const WaitKind kind = is_unwrapped_rwlock ? WaitKind::rwlock : WaitKind::mutex;
      const pid_t owner = process.reader.owner_of(waiter->task(), kind, wait->address).tid;
      ThreadWatch* holder = thread_of(process, owner);
      if (holder == nullptr) continue;
      waiter->awaits(holder->thread(), LinkKind::lock);
      if (holder->wait() != nullptr) {
        waiter->blame(holder->thread(), holder->wait()->place, wait->object);
      } else if (!process.reader.has_wrappers()) {
        blame_where_it_is(*waiter, wait->object, *holder, process.reader, round, State::waking);
      }
    } else if (wait->in_openmp) {
      if (!at_work) at_work = only_thread_at_work(process);
      const ThreadWatch* holder = *at_work;
      if (holder == nullptr) continue;
      const PlacedStack place =
          holder->wait() ? holder->wait()->place : holder->last_running().first;
      if (place.stack != kNone) waiter->blame(holder->thread(), place, wait->object);
    }
  }
}

// The holder's script is read at once, since its last sample may be of a call without the GIL.
void blame_gil_holder(WatchedProcess& process, Round round) {
  WaitReader& reader = process.reader;
  ThreadWatch* holder = nullptr;
  std::optional<PlacedStack> place;
  State state = State::waking;
  for (ThreadWatch* waiter : process.threads) {
    if (!waiter->was_looked_at(round)) continue;
    const TimedCall call = waiter->timed_call();
    const Wait* wait = waiter->wait();
    const std::uint64_t awaited = wait != nullptr ? wait->address : call.id != 0 ? call.object : 0;
    if (!reader.is_gil(awaited)) continue;
    if (holder == nullptr) {
      const pid_t own_tid = reader.scripts().gil_holder(waiter->task(), awaited);
      holder = thread_of(process, own_tid);
      if (holder == nullptr) return;
      // It may have been in its wait when the round began, and have taken the GIL since.
      const std::optional<Wait> held_up =
          holder->wait() ? holder->look_afresh(reader) : std::nullopt;
      place = held_up ? held_up->place : reader.place_in_script(holder->task());
      if (held_up) state = State::holding;
      if (!place || reader.scripts().gil_holder(waiter->task(), awaited) != own_tid) return;
    }
    if (holder == waiter) continue;
    const WaitObjectId gil = reader.object(WaitKind::condition, awaited);
    waiter->blame(holder->thread(), *place, gil, state);
  }
}

// No wrapper blames these: a mutex's waiters may be in another process, and a file's lock may end
// with a descriptor.
void blame_foreign_holders(WatchedProcess& process, std::span<WatchedProcess* const> all,
                           Round round) {
  for (ThreadWatch* waiter : process.threads) {
    if (!waiter->was_looked_at(round)) continue;
    const TimedCall call = waiter->timed_call();
    if (call.id == 0 || !call.kind) continue;
    pid_t owner = call.holder;
    if (all.size() > 1 && (call.kind == WaitKind::mutex || call.kind == WaitKind::rwlock)) {
      const auto found = process.reader.owner_of(waiter->task(), *call.kind, call.object);
      if (found.may_be_foreign && !thread_of(process, found.tid)) owner = found.tid;
    }
    if (owner == 0 || owner == waiter->own_tid()) continue;
    for (WatchedProcess* other : all) {
      ThreadWatch* holder = thread_of(*other, owner);
      if (holder == nullptr) continue;
      const WaitObjectId lock = process.reader.object(call);
      blame_where_it_is(*waiter, lock, *holder, other->reader, round, State::holding);
      break;
    }
  }
}

}  // namespace

bool look_at(std::span<WatchedProcess* const> processes, Round round) {
  bool wants_more_looks = false;
  for (WatchedProcess* process : processes) {
    if (process->is_in_exec()) continue;
    for (ThreadWatch* thread : process->threads) {
      wants_more_looks |= thread->look(process->reader, round);
    }
  }
  for (WatchedProcess* process : processes) {
    blame_own_holders(*process, round);
    blame_gil_holder(*process, round);
    blame_foreign_holders(*process, processes, round);
  }
  return wants_more_looks;
}

}  // namespace callsift
