// The unwind rules that the recorder has worked out for one process, for code that its modules' own
// tables leave out. Entries are only ever added, so the agent reads without a lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace callsift::protocol {

/// A place is a runtime address, with the agent's number for its module in the top 16 bits.
class GivenRules {
 public:
  /// A rule is the bits of an unwinder::Rule.
  bool find(std::uint64_t place, std::uint64_t& rule) const {
    for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
      const Entry& entry = entries_[index_of(place / kStretch, probe)];
      const std::uint64_t size = entry.size.load(std::memory_order_acquire);
      if (size == 0) break;
      if (place - entry.begin >= size) continue;
      rule = entry.rule;
      return true;
    }
    return false;
  }

  /// For the recorder alone. Of the places from `begin` to `end`, gives those near `place`. If
  /// there is no room, the agent goes on asking.
  void give(std::uint64_t place, std::uint64_t begin, std::uint64_t end, std::uint64_t rule) {
    constexpr std::uint64_t kReach = 32;  // stretches
    if (std::uint64_t known = 0; find(place, known)) return;
    const std::uint64_t middle = place / kStretch;
    const std::uint64_t last = std::min((end - 1) / kStretch, middle + kReach);
    for (auto stretch = std::max(begin / kStretch + kReach, middle) - kReach; stretch <= last;
         ++stretch) {
      for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
        Entry& entry = entries_[index_of(stretch, probe)];
        if (entry.size.load(std::memory_order_relaxed) != 0) continue;
        entry.begin = begin;
        entry.rule = rule;
        entry.size.store(end - begin, std::memory_order_release);
        break;
      }
    }
  }

 private:
  // A span has an entry for each stretch of code that it touches, at the hash of that stretch.
  static constexpr std::uint64_t kStretch = 256;
  static constexpr unsigned kEntryBits = 15;
  static constexpr std::size_t kMostProbes = 128;

  struct Entry {
    std::atomic<std::uint64_t> size;  // written last
    std::uint64_t begin;
    std::uint64_t rule;
  };

  static std::size_t index_of(std::uint64_t stretch, std::size_t probe) {
    return ((stretch * 0x9e3779b97f4a7c15 >> (64 - kEntryBits)) + probe) % (1U << kEntryBits);
  }

  std::array<Entry, 1U << kEntryBits> entries_;
};

}  // namespace callsift::protocol
