// What a sample from outside tells of the Python instructions that were running. Its copy of the
// stack has no Python frames, but each evaluation keeps pointers to its next instruction and to its
// frame, in registers or in slots.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cpython/weaving.hpp"
#include "profiler/recorder/sources/outside/stacks/x86_64/live_words.hpp"
#include "profiler/recorder/sources/outside/stacks/x86_64/saved_registers.hpp"

namespace callsift {

inline constexpr std::uint64_t kLongestInstruction = 20;  // in bytes, with its caches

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

struct EvaluationClues {
  std::size_t callees = 0;  // native frames inside it
  std::vector<LiveWord> live;
  std::array<std::uint64_t, unwinder::kRegisterCount> registers{};  // 0 where a call has lost one
  std::vector<std::uint64_t> own;  // its registers and slots; some are left over
  std::vector<std::uint64_t> all;  // those, and the slots of its nearest callers; in order

  bool has_word(std::uint64_t least, std::uint64_t most) const;
  bool points_to(std::uint64_t instruction) const;
};

struct ScriptClues {
  std::vector<EvaluationClues> evaluations;  // the innermost few, from the inside
  bool has_called_out = false;               // the first of them is in another module's code
  StackWords near;                           // if so, its frame and its nearest callees
  std::vector<std::uint64_t> return_slots;   // in those

  /// How many words agree with another time's stack; 0 unless that is in the same calls.
  std::size_t likeness(const StackWords& other) const;
};

/// The frames that a sample's copy holds, innermost first.
struct CopiedFrames {
  std::span<const unwinder::Frame> frames;
  std::span<const cpython::Native> kinds;
  std::span<const std::uint64_t> stack_pointers;
};

/// `process` shows the copy. They have no evaluations if the frames have none.
ScriptClues find_clues(unwinder::Target& process, unwinder::Registers registers,
                       const CopiedFrames& copied, SavedRegisters& saved, LiveWords& live);

}  // namespace callsift
