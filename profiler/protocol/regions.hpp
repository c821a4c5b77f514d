// How passes through the regions of callsift.h are counted in shared memory. Nothing here grows
// with the number of passes, and all of it outlives a program that is killed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace callsift::protocol {

/// Which regions a thread is in: 0 for none, or else an index into RegionPaths, plus one.
using RegionPath = std::uint32_t;
/// In place of a path, while the program has paused sampling.
inline constexpr RegionPath kPausedPath = UINT32_MAX;

/// A hash table of keys, in which 0 is free. A key is the outer path and most of a name's hash.
using RegionPaths = std::array<std::atomic<std::uint64_t>, 8192>;

constexpr std::uint64_t path_key(RegionPath outer, std::uint64_t name_hash) {
  return std::uint64_t{outer} << 48 | name_hash >> 16 | 1;
}
constexpr RegionPath outer_path(std::uint64_t key) { return static_cast<RegionPath>(key >> 48); }

inline constexpr std::uint32_t kMaxRegionNames = 1024;  // in one thread

/// Lengths of passes, in cycles of the time-stamp counter. The clock's cost has been taken off, so
/// some are below 0. A row has 64 buckets, and each later row covers twice the range.
struct PassLengths {
  static constexpr std::int64_t kShortest = -64;
  static constexpr std::int64_t kLongest = (std::int64_t{1} << 47) + kShortest - 1;
  static constexpr unsigned kRows = 42;
  static constexpr unsigned kRowSize = 64;

  static constexpr unsigned bucket_of(std::int64_t cycles) {
    const auto above = static_cast<std::uint64_t>(cycles - kShortest);
    const auto shift = static_cast<unsigned>(std::bit_width(above | 127)) - 7;
    return shift * kRowSize + static_cast<unsigned>(above >> shift);
  }
  static constexpr std::int64_t start_of(unsigned bucket) {
    const unsigned shift = std::max(bucket / kRowSize, 1U) - 1;
    return (std::int64_t{bucket - shift * kRowSize} << shift) + kShortest;
  }

  std::atomic<std::uint64_t> rows_used;  // a bit each: the pages of the others need not exist
  std::atomic<std::int64_t> least;
  std::atomic<std::int64_t> most;
  std::atomic<std::int64_t> total;
  std::array<std::atomic<std::uint64_t>, std::size_t{kRows} * kRowSize> buckets;
};
static_assert(PassLengths::bucket_of(PassLengths::kLongest) + 1 ==
              PassLengths::kRows * PassLengths::kRowSize);

/// One region in one thread, and in the later threads that take that one's place.
struct RegionTally {
  std::atomic<std::uint64_t> name_hash;  // set last; 0 while the tally is free
  std::array<char, 256> name;
  std::atomic<std::uint64_t> clock_cost;  // in cycles, as last taken off a pass
  std::atomic<std::uint64_t> begun;
  std::atomic<std::uint64_t> unmatched;
  // Why passes were set apart. A signal interrupted the rest of them.
  std::atomic<std::uint64_t> switched;
  std::atomic<std::uint64_t> migrated;
  PassLengths undisturbed;
  PassLengths set_apart;
};

/// Takes the place of the ring in a slot that was lent to regions.
using RegionTallies = std::array<RegionTally, 12>;

/// A process's own.
struct RegionHeader {
  std::atomic<std::uint32_t> is_paused;
  std::atomic<std::uint32_t> was_paused;
  std::atomic<std::uint32_t> slots_lent;
  std::atomic<std::uint32_t> ran_out_of_tallies;
  std::atomic<std::uint32_t> ran_out_of_paths;
  std::atomic<std::uint32_t> met_unknown_thread;
  alignas(64) RegionPaths paths;
};

}  // namespace callsift::protocol
