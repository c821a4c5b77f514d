// How the agent gets into a program, and what keeps it out. The recorder asks about the first
// program, and the agent about each later one, so nothing here allocates.
#pragma once

#include <climits>

#include <array>
#include <cstdint>
#include <string_view>

namespace callsift::protocol {

enum class Obstacle : std::uint32_t {
  none,
  static_link,
  raised_privileges,
  other_architecture,
  other_libc,
  old_libc,
  no_libc,
  agent_out_of_reach,
};

/// Follows `#!` lines. A file that cannot be read has no known obstacle.
Obstacle find_obstacle(const char* program);

/// Whether the program's loader would complain of the agent, or the program come to harm by it.
constexpr bool objects_to_preload(Obstacle obstacle) {
  return obstacle >= Obstacle::other_architecture;
}

/// Whether perf clocks can sample the program in the agent's place.
constexpr bool can_sample_from_outside(Obstacle obstacle) {
  return obstacle != Obstacle::none && obstacle != Obstacle::raised_privileges &&
         obstacle != Obstacle::other_architecture;
}

using PathBuffer = std::array<char, PATH_MAX>;

/// The file that `execvp` would run, or null if it would find none. May point into `buffer`.
const char* find_on_path(const char* name, PathBuffer& buffer);

/// Removes the first entry from `list`, which is split as LD_PRELOAD is, and returns it.
std::string_view take_preload_entry(std::string_view& list);

}  // namespace callsift::protocol
