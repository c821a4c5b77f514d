// The regions that one thread has met, found by a hash of the name, each with its shared tally.
#pragma once

#include <cstring>
#include <string_view>

#include "profiler/agent/regions/disturbances.hpp"
#include "profiler/protocol/regions.hpp"

namespace callsift::agent {

/// Never 0. It stands for the name: among a thousand names, two share one with a chance of 2^-44.
inline std::uint64_t hash_of(std::string_view name) {
  std::uint64_t hash = name.size() * 0xd6e8feb86659fd93 + 0x2545f4914f6cdd1d;
  const auto mix = [&](std::uint64_t word) {
    const __uint128_t product = __uint128_t{hash ^ word} * 0x9e3779b97f4a7c15;
    hash = static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  };
  const auto load = [&](auto word, std::size_t at) -> std::uint64_t {
    std::memcpy(&word, name.data() + at, sizeof word);
    return word;
  };
  const std::size_t size = name.size();
  if (size >= 8) {
    for (std::size_t at = 0; at + 8 < size; at += 8) mix(load(std::uint64_t{}, at));
    mix(load(std::uint64_t{}, size - 8));
  } else if (size >= 4) {
    mix(load(std::uint32_t{}, 0) << 32 | load(std::uint32_t{}, size - 4));
  } else if (size > 0) {
    std::uint8_t byte = 0;
    mix(load(byte, 0) << 16 | load(byte, size / 2) << 8 | load(byte, size - 1));
  }
  return hash | 1;
}

struct KnownRegion {
  std::uint64_t hash;
  protocol::RegionTally* tally;  // null if there was no room, and in a fork child until next used
  std::uint32_t open;            // passes that have begun and not ended
  Wariness wariness = kAfterLongPass;
  // The path by which it was last entered, if `path` is not 0.
  protocol::RegionPath outer_path;
  protocol::RegionPath path;
};

/// Begins as zeroed memory.
class RegionNames {
 public:
  KnownRegion* find(std::uint64_t hash) {
    const std::uint16_t number = place_of(hash);
    return number != 0 ? &regions_[number - 1] : nullptr;
  }

  /// Where to remember the region of the name at this address. The fence that follows a mark waits
  /// for the look-up, and a guess lets that go ahead while the hash is still being worked out.
  KnownRegion*& guess_for(const char* name) {
    const auto address = reinterpret_cast<std::uintptr_t>(name);
    return guesses_[(address ^ address >> 6) % guesses_.size()];
  }

  /// Finds or adds a region, and gives it a tally if it can. Null if there are too many names.
  KnownRegion* add(std::string_view name, std::uint64_t hash);
  /// A region whose tally the recorder never sees.
  void add_private(std::uint64_t hash, protocol::RegionTally& tally);

  bool is_full() const { return used_ == regions_.size(); }
  bool has_no_more_tallies() const { return has_no_more_tallies_; }
  void close_all();
  /// In a fork child, from which the parent's shared memory is gone.
  void forget_tallies();

 private:
  std::uint16_t& place_of(std::uint64_t hash) {
    for (std::uint64_t probe = hash >> 32;; ++probe) {
      std::uint16_t& number = numbers_[probe % numbers_.size()];
      if (number == 0 || regions_[number - 1].hash == hash) return number;
    }
  }
  KnownRegion* enter(std::uint64_t hash);
  protocol::RegionTally* take_tally();

  std::uint32_t used_;
  std::uint32_t tallies_left_;
  bool has_no_more_tallies_;
  protocol::RegionTally* next_tally_;
  std::array<KnownRegion*, 64> guesses_;
  std::array<std::uint16_t, std::size_t{2} * protocol::kMaxRegionNames> numbers_;  // index plus 1
  std::array<KnownRegion, protocol::kMaxRegionNames + 1> regions_;                 // one is private
};

}  // namespace callsift::agent
