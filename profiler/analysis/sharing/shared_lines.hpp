// Finds the cache lines that several threads used in the same period, at least one of them writing.
#pragma once

#include <array>

#include "model/cache_lines.hpp"
#include "model/costs.hpp"

namespace callsift {

inline constexpr std::uint64_t kSharingPeriodNs = 50'000'000;

/// What one thread did to the same bytes of a line, from one instruction.
struct LineUse {
  ThreadId thread = kNone;
  std::uint8_t offset = 0;
  std::uint8_t size = 0;
  bool writes = false;
  bool is_atomic = false;
  LocationId location = kNone;
  std::string variable;  // empty if it has no name
  std::string member;
  std::uint64_t time_ns = 0;
  std::uint64_t samples = 0;
};

struct SharedLine {
  ProcessId process = kNone;
  std::uint64_t address = 0;
  bool is_false = false;  // most of its time is on bytes that the threads do not exchange
  std::string mapping;    // a path, "[heap]", "[stack]", "[anon]" or "[unknown]"
  std::uint64_t time_ns = 0;
  std::uint64_t samples = 0;
  std::vector<LineUse> uses;  // the dearest first
};

/// The dearest first. Only the periods in which a line was shared count towards it.
std::vector<SharedLine> shared_lines(const Profile& profile);

/// The line's variables in order of address, with commas between; for want of any, its mapping.
std::string symbol_of(const SharedLine& line);

struct Sharing {
  std::vector<SharedLine> lines;
  std::array<std::uint64_t, 4> decodings{};  // how many samples had each Decoding
  Cost whole;                                // of CPU time
};

Sharing sharing_in(const Profile& profile);

}  // namespace callsift
