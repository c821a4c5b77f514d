// For each file, pipe and peer: the calls on it, their bytes, how long they waited, and who made
// them.
#pragma once

#include <optional>
#include <set>

#include "profiler/analysis/waits/program_frames.hpp"

namespace callsift {

/// Estimated from samples. Times are in microseconds.
struct IoCaller {
  ProgramFrames stack;
  std::uint64_t waited = 0;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
};

struct IoCost {
  std::string name;
  WaitKind kind = WaitKind::reading;
  std::set<ProcessId> processes;
  std::uint64_t waited = 0;
  // Unknown for calls that no wrapper saw.
  std::optional<std::uint64_t> calls, bytes;
  std::optional<std::uint64_t>
      inside;  // the calls' whole time; unknown if the counts are estimates
  std::vector<IoCaller> callers;

  std::uint64_t time() const { return std::max(waited, inside.value_or(0)); }
  /// So many that fewer, larger ones would be much cheaper.
  bool has_tiny_calls() const;
};

/// Those that took longest first. Counts are exact if the profile has kept its Traffic. Callers
/// that agree in their innermost `depth` frames of the program's own are one.
std::vector<IoCost> io_costs(const Profile& profile, std::size_t depth);

}  // namespace callsift
