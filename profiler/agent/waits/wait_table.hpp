// Which objects have waiters, and since when, so that whoever releases one can take the blame.
// Objects that share an entry only blur the blame, never the waits themselves.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace callsift::agent {

struct WaitEntry {
  std::atomic<std::uint64_t> object{0};
  std::atomic<std::uint64_t> since{0};  // time-stamp counter: the first waiter, or the last release
  std::atomic<std::int32_t> waiters{0};
};

inline constinit std::array<WaitEntry, 4096> wait_table{};

inline WaitEntry& wait_entry(std::uint64_t object) {
  return wait_table[object * 0x9e3779b97f4a7c15 >> 52];
}

inline void add_waiter(std::uint64_t object, std::uint64_t now) {
  WaitEntry& entry = wait_entry(object);
  if (entry.waiters.fetch_add(1, std::memory_order_relaxed) <= 0 ||
      entry.object.load(std::memory_order_relaxed) != object) {
    entry.object.store(object, std::memory_order_relaxed);
    entry.since.store(now, std::memory_order_relaxed);
  }
}

inline void remove_waiter(std::uint64_t object) {
  wait_entry(object).waiters.fetch_sub(1, std::memory_order_relaxed);
}

inline bool has_waiters(std::uint64_t object) {
  const WaitEntry& entry = wait_entry(object);
  return entry.waiters.load(std::memory_order_relaxed) > 0 &&
         entry.object.load(std::memory_order_relaxed) == object;
}

/// The cycles for which `object` has been waited on that no earlier release was blamed for.
inline std::uint64_t take_blame(std::uint64_t object, std::uint64_t now) {
  if (!has_waiters(object)) return 0;
  std::atomic<std::uint64_t>& since = wait_entry(object).since;
  const std::uint64_t before = since.load(std::memory_order_relaxed);
  since.store(now, std::memory_order_relaxed);
  return now > before ? now - before : 0;
}

/// In a fork child, whose parent's waiters are not there.
inline void forget_waiters() {
  for (WaitEntry& entry : wait_table) entry.waiters.store(0, std::memory_order_relaxed);
}

}  // namespace callsift::agent
