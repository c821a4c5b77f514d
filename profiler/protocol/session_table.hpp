// The memory that all the processes of a recording share, through which a thread learns who woke
// it. Any of them can overwrite it, which can spoil the profile and nothing else.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace callsift::protocol {

/// Whoever wakes a thread leaves one of these, and the woken thread takes it. It names the last
/// thread that the recording knows of on the chain of wakes that led here. Its fields are not
/// written as one, so a race may mix two that were left at the same moment.
struct alignas(32) Baton {
  static constexpr unsigned kThreadBits = 22;
  static constexpr unsigned kDelayBits = 40;

  std::atomic<std::uint64_t> passed_at;  // these two by the time-stamp counter
  std::atomic<std::uint64_t> left_at;
  std::atomic<std::uint64_t> travel;  // since then: cycles of delay, and above them the hand-overs
  std::atomic<std::uint64_t> names;   // that thread, the waker, and a tag for the object
};

struct WaitEntry {
  std::atomic<std::uint64_t> object{0};
  std::atomic<std::uint64_t> since{0};  // time-stamp counter: the first waiter, or the last release
  std::atomic<std::int32_t> waiters{0};
  std::atomic<std::uint32_t> holder{0};  // the thread that last took a file or semaphore
};

inline constexpr std::size_t kTableEntries = 4096;

constexpr std::uint64_t scatter(std::uint64_t key) { return key * 0x9e3779b97f4a7c15; }
constexpr std::size_t place_of(std::uint64_t key) { return scatter(key) >> 52; }

struct SessionTable {
  std::array<Baton, kTableEntries> batons;
  std::array<WaitEntry, kTableEntries> waits;
  std::array<std::atomic<std::uint64_t>, kTableEntries> socket_pairs;  // an inode, and its partner
};

}  // namespace callsift::protocol
