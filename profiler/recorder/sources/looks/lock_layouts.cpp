#include "profiler/recorder/sources/looks/lock_layouts.hpp"

#include <linux/futex.h>

#include <cstddef>

#include "unwinder/loaded_elf.hpp"

namespace callsift {
namespace {

constexpr std::uint32_t kContended = 2;

bool is_thread_id(std::uint32_t number) { return number - 1 < 1U << 22; }

bool is_held_mutex(unwinder::Target& process, std::uint64_t address, std::uint32_t expected) {
  constexpr std::uint32_t kMostUsers = 1 << 16, kMostKinds = 1 << 10;
  struct {
    std::uint32_t lock, count, owner, users, kind;
  } mutex{};
  if (address % 8 != 0 || !read_bytes(process, address, &mutex, sizeof mutex)) return false;
  const bool names_owner = (mutex.lock & FUTEX_TID_MASK) == mutex.owner;  // robust, or inheriting
  return (expected == kContended || names_owner) && is_thread_id(mutex.owner) &&
         mutex.users - 1 < kMostUsers && mutex.kind < kMostKinds;
}

struct ReadWriteLock {
  std::uint32_t readers, writers, phase_futex, writers_futex;
  std::uint64_t padding;
  std::uint32_t writer, is_shared;
};

bool is_contended_rwlock(unwinder::Target& process, std::uint64_t address, std::uint32_t expected) {
  constexpr std::uint32_t kHasWriter = 2;
  ReadWriteLock lock{};
  return (expected | 1) == (kContended | 1) && read_bytes(process, address, &lock, sizeof lock) &&
         (lock.readers & kHasWriter) != 0 && lock.phase_futex < 4 && lock.writers_futex % 2 == 1 &&
         lock.writers_futex < 4 && lock.padding == 0 && lock.is_shared < 2 &&
         (lock.writer == 0 || is_thread_id(lock.writer));
}

}  // namespace

std::optional<KnownLock> lock_round(unwinder::Target& process, std::uint64_t futex,
                                    std::uint32_t expected) {
  if (is_held_mutex(process, futex, expected)) return KnownLock{WaitKind::mutex, futex};
  const std::uint64_t start = futex / 8 * 8 - offsetof(ReadWriteLock, phase_futex);
  if (is_contended_rwlock(process, start, expected)) return KnownLock{WaitKind::rwlock, start};
  return std::nullopt;
}

}  // namespace callsift
