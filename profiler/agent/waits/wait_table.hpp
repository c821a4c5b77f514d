// Which objects have waiters, and since when, so that whoever releases one can take the blame.
// Objects that share an entry only blur the blame, never the waits themselves.
#pragma once

#include "profiler/agent/waits/shared_objects.hpp"

namespace callsift::agent {

using protocol::WaitEntry;
using protocol::WaitKind;

struct Object {
  WaitKind kind = WaitKind::none;
  std::uint64_t address = 0;
  std::uint64_t key = 0;  // if other processes can wait on it too: what all of them call it

  /// The recorder finds the holders of these for itself, where they are in another process.
  bool is_blamed_by_all() const {
    return key != 0 && kind != WaitKind::mutex && kind != WaitKind::rwlock;
  }
  std::uint64_t identity() const { return is_blamed_by_all() ? key : address; }
};

inline Object object_at(WaitKind kind, std::uint64_t address) {
  return {kind, address, shared_key_of(address)};
}

inline constinit std::array<WaitEntry, protocol::kTableEntries> wait_table{};

inline WaitEntry& wait_entry(const Object& object) {
  const std::size_t place = protocol::place_of(object.identity());
  return object.is_blamed_by_all() ? session_table->waits[place] : wait_table[place];
}

inline void add_waiter(const Object& object, std::uint64_t now) {
  WaitEntry& entry = wait_entry(object);
  if (entry.waiters.fetch_add(1, std::memory_order_relaxed) <= 0 ||
      entry.object.load(std::memory_order_relaxed) != object.identity()) {
    entry.object.store(object.identity(), std::memory_order_relaxed);
    entry.since.store(now, std::memory_order_relaxed);
  }
}

inline void remove_waiter(const Object& object) {
  wait_entry(object).waiters.fetch_sub(1, std::memory_order_relaxed);
}

/// For an object that only one thread ever waits on, which needs no locked instruction.
inline void set_only_waiter(const Object& object, bool waits, std::uint64_t now) {
  WaitEntry& entry = wait_entry(object);
  entry.object.store(object.identity(), std::memory_order_relaxed);
  entry.since.store(now, std::memory_order_relaxed);
  entry.waiters.store(waits ? 1 : 0, std::memory_order_relaxed);
}

inline void note_holder(const Object& object, long tid) {
  wait_entry(object).holder.store(static_cast<std::uint32_t>(tid), std::memory_order_relaxed);
}

inline bool has_waiters(const Object& object) {
  const WaitEntry& entry = wait_entry(object);
  return entry.waiters.load(std::memory_order_relaxed) > 0 &&
         entry.object.load(std::memory_order_relaxed) == object.identity();
}

/// The cycles for which `object` has been waited on that no earlier release was blamed for.
inline std::uint64_t take_blame(const Object& object, std::uint64_t now) {
  if (!has_waiters(object)) return 0;
  std::atomic<std::uint64_t>& since = wait_entry(object).since;
  const std::uint64_t before = since.load(std::memory_order_relaxed);
  since.store(now, std::memory_order_relaxed);
  return now > before ? now - before : 0;
}

/// In a fork child, whose parent's waiters are not there.
inline void forget_waiters() {
  for (WaitEntry& entry : wait_table) {
    if (entry.waiters.load(std::memory_order_relaxed) != 0) entry.waiters = 0;
  }
}

}  // namespace callsift::agent
