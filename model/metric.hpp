// What can be measured in a profile. A metric is a row: a name, a unit, and the samples that it
// adds up.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/text/quantities.hpp"

namespace callsift {

/// What a sample's weight measures: nanoseconds, except where it says otherwise.
/// The numbers are part of the recording's format.
enum class State : std::uint8_t {
  running = 0,
  blocked = 1,
  runnable = 2,
  voluntary_switches = 3,
  involuntary_switches = 4,
  waking = 5,     // this stack released `object`, for which other threads had waited `weight`
  holding = 6,    // this stack held `object` while it was itself blocked
  io_calls = 32,  // a number of calls on `object`
  io_bytes = 33,
  critical = 62,  // worked out from the others, and never stored
  counted = 63,   // thousandths of what another tool's file counts
};

/// Whether the weight is a stretch of time that ends at the sample's own, and not a count.
constexpr bool is_duration(State state) {
  return state <= State::runnable || state == State::waking || state == State::holding ||
         state == State::critical;
}

template <typename... States>
constexpr std::uint64_t set_of(States... states) {
  return ((std::uint64_t{1} << static_cast<unsigned>(states)) | ...);
}

struct CostUnit {
  std::string word;  // in JSON
  Dimension dimension = Dimension::count;
  std::uint64_t weight = 1;  // that one of them has in a sample

  bool operator==(const CostUnit&) const = default;
};

/// Which of a thread's running time: all, or only that in one mode of the processor.
enum class CpuMode : std::uint8_t { any, user, kernel };

struct Run;
struct Sample;

struct Metric {
  std::string word;   // on the command line and in JSON
  std::string title;  // for people
  std::string callgrind_event;
  CostUnit unit;
  std::uint64_t states = 0;        // of the samples that it adds up, from `set_of`
  std::string record_flag;         // that `record` needs for it, if any
  bool Run::*is_in_run = nullptr;  // without this, a recording holds it if it has such samples
  CpuMode mode = CpuMode::any;

  bool adds(const Sample& sample) const;
  /// Whether it adds any samples in that state.
  bool adds(State state) const { return state <= State::counted && (states & set_of(state)) != 0; }
  bool is_part_of_cpu() const { return mode != CpuMode::any; }
  bool is_time() const { return unit.dimension == Dimension::time; }
  bool operator==(const Metric&) const = default;
};

/// Those that a recording may hold, beginning with those below.
std::span<const Metric> known_metrics();

inline const Metric& cpu_time() { return known_metrics()[0]; }
inline const Metric& user_time() { return known_metrics()[1]; }
inline const Metric& kernel_time() { return known_metrics()[2]; }
inline const Metric& blocked_time() { return known_metrics()[3]; }
inline const Metric& runnable_time() { return known_metrics()[4]; }
inline const Metric& wall_time() { return known_metrics()[5]; }
inline const Metric& critical_time() { return known_metrics()[7]; }

}  // namespace callsift
