// What a run was bound by, and where: the few things to read first. Each follows from figures that
// lie beyond their error.
#pragma once

#include "profiler/analysis/site_costs.hpp"

namespace callsift {

enum class Bound : std::uint8_t {
  computing,
  lock,
  sleep,
  io,
  input,   // from a pipe or socket whose other end was not recorded
  events,  // an event loop had nothing to do
  cpu_queue,
  hand_overs,
  unknown,
};

struct Finding {
  enum class Kind : std::uint8_t {
    deadlock,
    too_short,
    // Of the critical path.
    bound,
    divided,
    mixed,
    // Of CPU time, where there is no path.
    computed,
    busy,
    partly_waited,
    mostly_waited,
    starved,
    // Where.
    function,
    functions,
    flat,
    too_few_samples,
    // Beside those.
    stall,
    file,
    queue,
  };

  Kind kind = Kind::too_short;
  Cost whole;  // that the costs are parts of, in microseconds
  std::vector<std::pair<Bound, Cost>> bounds;
  std::vector<SiteCost> places;
  bool is_of_path = false;  // or else of CPU time
  std::uint64_t count = 0;  // of threads, hand-overs or calls
  std::uint64_t bytes = 0;
  std::string object;  // a file, pipe, peer or lock; or the program of a flat profile
  WaitKind operation = WaitKind::reading;
  Turn turn;
};

struct Findings {
  enum class Next : std::uint8_t {
    nothing,
    annotate,
    tree,
    path,
    locks,
    io,
    stalls,
    record_switches
  };

  std::vector<Finding> all;  // three at most
  Next next = Next::nothing;
  FunctionId function = kNone;  // to annotate
};

/// By the critical path if the profile has its samples. For a part of a run, only where it was.
Findings findings_of(const Profile& profile, bool is_whole);

}  // namespace callsift
