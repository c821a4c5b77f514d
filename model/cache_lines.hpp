// A profile's data accesses, gathered by the cache line that they touch.
#pragma once

#include <vector>

#include "model/profile.hpp"

namespace callsift {

inline constexpr std::uint64_t kCacheLineSize = 64;
/// With fewer, threads can seem to keep to bytes of their own by mere chance.
inline constexpr std::size_t kFewestSamplesOnLine = 20;

/// The part of one access that lies in one line.
struct LineSample {
  std::uint64_t time_ns = 0;
  std::uint64_t weight = 0;
  ThreadId thread = kNone;
  std::uint32_t site = 0;
  std::uint8_t offset = 0;
  std::uint8_t size = 0;
};

struct LineSamples {
  ProcessId process = kNone;
  std::uint64_t address = 0;
  std::vector<LineSample> samples;  // in order of time
};

/// The lines on which more than one thread was sampled, kFewestSamplesOnLine times in all.
/// An access that straddles two lines gives half its weight to each.
std::vector<LineSamples> lines_of_several_threads(const Profile& profile);

/// Null unless the line is static data.
const Mapping* mapping_of(const Profile& profile, const LineSamples& line);

}  // namespace callsift
