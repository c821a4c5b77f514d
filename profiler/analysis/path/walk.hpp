// Walks back in time from a thread, and goes on in the waker wherever one ended a wait.
#pragma once

#include "profiler/analysis/path/dependencies.hpp"

namespace callsift {

struct Piece {
  enum class Kind : std::uint8_t {
    own,      // the thread's estimates in this time lie on the path
    relayed,  // threads that each ran too briefly to be sampled
    waking,   // the thread, and those, had been woken and had no CPU yet
    wait,
  };

  std::uint64_t begin_ns = 0;
  std::uint64_t end_ns = 0;
  ThreadId thread = kNone;
  Kind kind = Kind::own;
  const WholeWait* wait = nullptr;
  const Link* link = nullptr;                 // of a waking
  std::uint64_t locked_from_ns = UINT64_MAX;  // from then on, it held a lock that the next wanted
};

/// The pieces fill the time between the two, the earliest first.
std::vector<Piece> walk_back(const Dependencies& dependencies, ThreadId thread,
                             std::uint64_t from_ns, std::uint64_t to_ns);

}  // namespace callsift
