// Remembers the rule of each address. Any number of threads and signal handlers may use it at once.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "unwinder/frame.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// A frame names its module, so the rules of unloaded code are never found again and simply age
/// out.
class RuleCache {
 public:
  bool find(Frame frame, Rule& rule) const {
    for (const Entry& entry : sets_[set_of(frame)].entries) {
      const std::uint64_t bits = entry.rule.load(std::memory_order_relaxed);
      if (entry.check.load(std::memory_order_relaxed) == check_of(frame, bits)) {
        rule = std::bit_cast<Rule>(bits);
        return true;
      }
    }
    return false;
  }

  /// It takes the place of any rule that the frame had.
  void insert(Frame frame, Rule rule) {
    auto& entries = sets_[set_of(frame)].entries;
    Entry* victim = &entries[evictions_.fetch_add(1, std::memory_order_relaxed) % kWays];
    for (Entry& entry : entries) {
      const std::uint64_t check = entry.check.load(std::memory_order_relaxed);
      if (check != 0 && check != check_of(frame, entry.rule.load(std::memory_order_relaxed)))
        continue;
      victim = &entry;
      break;
    }
    const auto bits = std::bit_cast<std::uint64_t>(rule);
    victim->rule.store(bits, std::memory_order_relaxed);
    victim->check.store(check_of(frame, bits), std::memory_order_relaxed);
  }

 private:
  static constexpr unsigned kSetBits = 13;
  static constexpr unsigned kWays = 4;
  static constexpr std::uint64_t kScramble = 0x9e3779b97f4a7c15;

  // `check` covers both key and rule, so half of one write and half of another match nothing.
  struct Entry {
    std::atomic<std::uint64_t> check{0};
    std::atomic<std::uint64_t> rule{0};
  };
  struct alignas(64) Set {
    std::array<Entry, kWays> entries;
  };

  static std::size_t set_of(Frame frame) { return frame.word() * kScramble >> (64 - kSetBits); }
  static std::uint64_t check_of(Frame frame, std::uint64_t rule) {
    return frame.word() ^ rule * kScramble;
  }

  std::array<Set, std::size_t{1} << kSetBits> sets_{};
  std::atomic<unsigned> evictions_{0};
};

}  // namespace callsift::unwinder
