// What the agent keeps of an OpenMP parallel region while it is open. Until then its master's
// frames outside the region cannot change, so they are walked only once a worker is sampled: by
// that worker, or by the recorder if the worker is blocked.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace callsift::protocol {

/// Names one execution of a region, and is never used again. 0 is none.
using TeamId = std::uint64_t;

inline constexpr std::size_t kMostTeams = 1024;   // each master keeps one for each level
inline constexpr std::size_t kDeepestTeams = 16;  // of those round one thread

constexpr std::size_t index_of_team(TeamId team) { return team % kMostTeams; }

/// In the program's own memory. Workers read the first cache line, and only samples the second.
struct Team {
  alignas(64) TeamId id;
  std::uint64_t body;
  void* master;
  std::uint64_t python_state;  // the master's, or 0
  std::uint64_t python_frame;  // which was current; the body may call others
  void* unbound_hook;          // the one that opened it, if the loader had yet to bind that call

  alignas(64) std::atomic<TeamId> open_as;
  std::atomic<std::uint64_t> entry;  // the runtime's function that the master called
  TeamId outer;                      // in which the master is itself a worker
  // Of the function that made that call.
  std::uint64_t return_address;
  std::uint64_t stack_pointer;
  std::array<std::uint64_t, 2> frame_bases;
  std::atomic<std::uint32_t> readers;  // of the master's stack
  std::uint16_t next;                  // in a list of the master's; an index plus 1
};

/// In a worker's slot: the team whose body it began last.
struct Membership {
  std::atomic<TeamId> team;
  std::atomic<std::uint64_t> table;  // the address of all kMostTeams
};

}  // namespace callsift::protocol
