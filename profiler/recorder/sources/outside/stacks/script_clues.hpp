// What a sample from outside tells of the Python instruction that was running. Its copy of the
// stack has no Python frames, but an evaluation keeps a pointer to its next instruction in a
// register or a slot, and a callee that needs the register saves it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpython/weaving.hpp"
#include "profiler/recorder/sources/outside/perf/records.hpp"

namespace callsift {

/// Words of a stack, from an address up.
struct StackWords {
  std::uint64_t address = 0;
  std::vector<std::uint64_t> words;

  std::uint64_t end() const { return address + 8 * words.size(); }
  /// 0 outside them.
  std::uint64_t at(std::uint64_t place) const {
    return place >= address && place < end() ? words[(place - address) / 8] : 0;
  }
};

/// They are of one evaluation, the caller: the last that has called out of the interpreter, or
/// failing that the innermost.
struct ScriptClues {
  bool has_called_out = false;
  std::size_t callees = 0;  // native frames inside the caller
  std::size_t callback =
      0;  // of those, how many are an evaluation that was called back, and its own
  std::vector<std::uint64_t> pointers;      // in order; some are left over, or are no pointers
  StackWords near;                          // the caller's frame, and the nearest callees
  std::vector<std::uint64_t> return_slots;  // in those

  bool points_to(std::uint64_t instruction) const;
  /// How many words agree with another time's stack; 0 unless that is in the same calls.
  std::size_t likeness(const StackWords& other) const;
};

/// `kinds` and `stack_pointers` are of the frames that the copy holds, innermost first. None if no
/// evaluation is among them.
std::optional<ScriptClues> find_clues(const ClockFired& sample,
                                      std::span<const cpython::Native> kinds,
                                      std::span<const std::uint64_t> stack_pointers);

}  // namespace callsift
