// Finds the states of an interpreter's threads, and the holder of its GIL, for a reader outside
// the process. The lists may change meanwhile, so what is found must still be checked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "cpython/layout.hpp"
#include "cpython/memory.hpp"
#include "cpython/runtime.hpp"

namespace callsift::cpython {

/// 0 if it cannot be read.
template <class Value = std::uint64_t>
Value value_at(Memory auto& memory, std::uint64_t address) {
  const std::byte* bytes = memory.view(address, sizeof(Value));
  return bytes != nullptr ? field<Value>(bytes, 0) : 0;
}

/// Of every interpreter in the process.
std::vector<std::uint64_t> thread_states(Memory auto& memory, const Runtime& runtime) {
  constexpr unsigned kMostSteps = 1 << 14;
  const auto& at = layout_of(runtime.minor)->lists;
  const auto offset = [&](std::uint64_t given) {
    return runtime.minor >= 13 ? value_at(memory, runtime.state + given) : given;
  };
  std::vector<std::uint64_t> states;
  unsigned steps = 0;
  for (std::uint64_t interpreter = value_at(memory, runtime.state + offset(at.interpreters));
       interpreter != 0 && ++steps < kMostSteps;
       interpreter = value_at(memory, interpreter + offset(at.next_interpreter))) {
    for (std::uint64_t state = value_at(memory, interpreter + offset(at.threads));
         state != 0 && ++steps < kMostSteps; state = value_at(memory, state + kNextThreadOffset)) {
      states.push_back(state);
    }
  }
  return states;
}

/// The GIL that has `awaited` in it, or 0. Its place moves between patch releases, so it is known
/// by how it begins: a switch interval, then one of the threads' `states`.
std::uint64_t gil_round(Memory auto& memory, std::uint64_t awaited,
                        std::span<const std::uint64_t> states) {
  for (std::uint64_t gil = awaited / 8 * 8 - kGilConditionOffset; awaited - gil < kGilSize;
       gil -= 8) {
    const std::uint64_t holder = value_at(memory, gil + kGilHolderOffset);
    if (std::ranges::find(states, holder) != states.end() &&
        value_at(memory, gil) - 1 < UINT32_MAX &&
        value_at<std::uint32_t>(memory, gil + kGilLockedOffset) <= 1) {
      return gil;
    }
  }
  return 0;
}

/// Its holder's state, or 0 while it has none.
std::uint64_t holder_of(Memory auto& memory, std::uint64_t gil) {
  const std::byte* bytes = memory.view(gil, kGilConditionOffset);
  return bytes != nullptr && field<std::int32_t>(bytes, kGilLockedOffset) == 1
             ? field(bytes, kGilHolderOffset)
             : 0;
}

}  // namespace callsift::cpython
