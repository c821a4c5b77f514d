// The part of the profile model that comes from callsift.h: how long the passes through each
// region took, and which regions a sample fell in.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace callsift {

using RegionPathId = std::uint32_t;

/// A region, inside those of `outer`: an earlier entry, or kNone.
struct RegionPath {
  RegionPathId outer = 0;
  std::string name;

  bool operator==(const RegionPath&) const = default;
};

/// `count` passes took from `start` up to, but not including, `start + width`.
struct LengthBin {
  std::int64_t start = 0;
  std::uint64_t width = 1;
  std::uint64_t count = 0;

  bool operator==(const LengthBin&) const = default;
};

/// In cycles of the time-stamp counter. The clock's cost has been taken off, so some are below 0.
struct PassLengths {
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t total = 0;
  std::vector<LengthBin> bins;

  bool operator==(const PassLengths&) const = default;
};

struct RegionClock {
  std::uint64_t cycles_per_second = 1;
  std::uint32_t step = 1;  // cycles by which the counter advances at a time
  std::uint32_t cost = 0;  // cycles taken off each pass

  bool operator==(const RegionClock&) const = default;
};

/// The passes through one region, in all threads of one process.
struct RegionPasses {
  std::uint32_t process = 0;
  std::string name;
  RegionClock clock;
  PassLengths undisturbed;
  PassLengths set_apart;
  // Why passes were set apart. A signal interrupted the rest of them.
  std::uint64_t switched = 0;
  std::uint64_t migrated = 0;
  std::uint64_t unfinished = 0;  // begun, and never ended
  std::uint64_t unmatched = 0;   // ended, and never begun

  bool operator==(const RegionPasses&) const = default;
};

inline std::uint64_t count_of(const PassLengths& lengths) {
  std::uint64_t count = 0;
  for (const LengthBin& bin : lengths.bins) count += bin.count;
  return count;
}

}  // namespace callsift
