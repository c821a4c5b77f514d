// Builds a small named profile from stacks written as lists of function names.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

inline constexpr std::uint64_t kMillisecond = 1'000'000;

/// One second of one thread, with no samples yet.
inline Profile blank_profile() {
  return {.run = {.command = {"app"},
                  .duration_ns = 1000 * kMillisecond,
                  .frequency_hz = 250,
                  .finished = true},
          .processes = {{.pid = 10, .name = "app"}},
          .threads = {{.process = 0, .tid = 10, .name = "app"}}};
}

template <typename Entry>
std::uint32_t find_or_add(std::vector<Entry>& table, const Entry& entry) {
  const auto index = static_cast<std::uint32_t>(std::ranges::find(table, entry) - table.begin());
  if (index == table.size()) table.push_back(entry);
  return index;
}

/// `names` go from the root down. One that begins with '+' is inlined into the one before.
inline Sample& add_sample(Profile& profile, const std::vector<std::string>& names,
                          std::uint64_t weight, State state = State::running) {
  std::vector<Location> locations;
  for (const std::string& name : names) {
    const bool inlined = name.starts_with('+');
    if (!inlined) locations.emplace_back();
    const Function function{inlined ? name.substr(1) : name};
    locations.back().frames.push_back({find_or_add(profile.functions, function)});
  }
  StackId stack = kNone;
  for (const Location& location : locations) {
    stack = find_or_add(profile.stacks, {stack, find_or_add(profile.locations, location)});
  }
  return profile.samples.emplace_back(
      Sample{.weight = weight, .thread = 0, .stack = stack, .state = state});
}

}  // namespace callsift
