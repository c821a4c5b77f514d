// What a recording holds beside its samples to say why a run took as long as it did: which thread
// went on because of which, the turns of event loops, and the calls on each file.
#pragma once

#include <cstdint>
#include <vector>

namespace callsift {

/// What ends a wait. On the critical path, also what the time was, if it was no wait.
/// The first four numbers are part of the recording's format.
enum class Cause : std::uint8_t {
  unknown = 0,
  timer = 1,
  device = 2,  // a disk, a terminal, or another machine
  thread = 3,
  work,
  work_under_lock,  // that another thread was waiting for
  cpu_queue,
  waking,
};

/// The numbers are part of the recording's format.
enum class LinkKind : std::uint8_t {
  event = 0,
  lock = 1,    // in a queue that is what holds the thread back
  detour = 2,  // a chance meeting at a lock: the other thread explains the wait, and no more
  start = 3,   // it was created
  end = 4,     // it collected a thread or a process, which may have ended long before
  exit = 5,    // it ended its process, or replaced the program; `from` is itself
};

/// A thread went on because of another. Between the two, the chain may have passed through
/// threads that each ran too briefly to be sampled.
struct Link {
  std::uint64_t time_ns = 0;
  std::uint64_t began_ns = 0;  // its wait
  std::uint64_t from_ns = 0;   // when the chain left `from`
  std::uint64_t delay_ns = 0;  // since then, for threads that had been woken to get a CPU
  std::uint32_t thread = 0;
  std::uint32_t from = 0;
  std::uint32_t hand_overs = 1;
  LinkKind kind = LinkKind::event;

  bool operator==(const Link&) const = default;
};

/// A long stretch between two of an event loop's calls of `poll` or the like.
struct Turn {
  std::uint32_t thread = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t duration_ns = 0;
  bool is_unfinished = false;

  bool operator==(const Turn&) const = default;
};

struct TurnBin {
  std::uint64_t about_ns = 0;
  std::uint64_t count = 0;

  bool operator==(const TurnBin&) const = default;
};

/// All the turns of one thread's event loop, the shortest first.
struct EventLoop {
  std::uint32_t thread = 0;
  std::vector<TurnBin> bins;

  bool operator==(const EventLoop&) const = default;
};

/// Exact counts of one process's calls of one kind on one file, pipe or peer.
struct Traffic {
  std::uint32_t object = 0;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t inside_ns = 0;  // on the CPU or off it

  bool operator==(const Traffic&) const = default;
};

}  // namespace callsift
