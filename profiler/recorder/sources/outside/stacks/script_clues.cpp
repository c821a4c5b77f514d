#include "profiler/recorder/sources/outside/stacks/script_clues.hpp"

#include <algorithm>
#include <cstring>

namespace callsift {
namespace {

using cpython::Native;

constexpr std::size_t kMostEvaluations = 8;
constexpr std::uint64_t kMostNearBytes = 4096, kMostFrameBytes = 1024;

StackWords words_between(const unwinder::StackWindow& copy, std::uint64_t begin,
                         std::uint64_t end) {
  begin = (std::max(begin, copy.begin) + 7) / 8 * 8;
  end = std::min(end, copy.begin + copy.size);
  if (end < begin + 8) return {};
  StackWords part{begin, std::vector<std::uint64_t>((end - begin) / 8)};
  std::memcpy(part.words.data(), copy.bytes + (begin - copy.begin), 8 * part.words.size());
  return part;
}

EvaluationClues clues_of(unwinder::Target& process, const unwinder::Registers& registers,
                         const CopiedFrames& copied, std::size_t index, LiveWords& live) {
  const std::uint64_t begin = copied.stack_pointers[index];
  const auto end_at = [&](std::size_t frame) {
    return std::min(frame < copied.frames.size() ? copied.stack_pointers[frame] : UINT64_MAX,
                    begin + kMostFrameBytes);
  };
  const auto words_up_to = [&](std::size_t frame) {
    return words_between(process.stack, begin, end_at(frame)).words;
  };
  EvaluationClues clues{index,
                        live.of(process, copied.frames[index], registers, end_at(index + 1))};
  if (index == 0) clues.registers = registers.value;
  for (const unsigned number : kPreservedRegisters)
    clues.registers[number] = registers.value[number];

  clues.own = words_up_to(index + 1);
  // The outermost hold its return address, and its caller's registers.
  clues.own.resize(clues.own.size() - std::min(clues.own.size(), kPreservedRegisters.size() + 1));
  clues.own.insert(clues.own.end(), clues.registers.begin(), clues.registers.end());

  const auto outer = copied.kinds.subspan(index + 1);
  clues.all =
      words_up_to(index + 1 + (std::ranges::find(outer, Native::evaluation) - outer.begin()));
  clues.all.insert(clues.all.end(), clues.registers.begin(), clues.registers.end());
  std::ranges::sort(clues.all);
  return clues;
}

void add_near_words(ScriptClues& clues, const unwinder::StackWindow& copy,
                    const CopiedFrames& copied) {
  const std::size_t caller = clues.evaluations.front().callees;
  const std::uint64_t end = copied.stack_pointers[std::min(caller + 1, copied.frames.size() - 1)];
  clues.near = words_between(copy, std::max(copied.stack_pointers[0], end - kMostNearBytes), end);
  for (const std::uint64_t stack_pointer : copied.stack_pointers.subspan(1, caller)) {
    if (stack_pointer - 8 >= clues.near.address) clues.return_slots.push_back(stack_pointer - 8);
  }
}

}  // namespace

bool EvaluationClues::has_word(std::uint64_t least, std::uint64_t most) const {
  const auto found = std::ranges::lower_bound(all, least);
  return found != all.end() && *found <= most;
}

bool EvaluationClues::points_to(std::uint64_t instruction) const {
  return instruction != 0 && has_word(instruction, instruction + kLongestInstruction);
}

std::size_t ScriptClues::likeness(const StackWords& other) const {
  const auto agrees = [&](std::uint64_t slot) { return near.at(slot) == other.at(slot); };
  if (!std::ranges::all_of(return_slots, agrees)) return 0;
  std::size_t count = 0;
  for (std::uint64_t slot = near.address; slot < near.end(); slot += 8)
    count += agrees(slot) ? 1 : 0;
  return count;
}

ScriptClues find_clues(unwinder::Target& process, unwinder::Registers registers,
                       const CopiedFrames& copied, SavedRegisters& saved, LiveWords& live) {
  const auto wanted =
      std::min<std::size_t>(std::ranges::count(copied.kinds, Native::evaluation), kMostEvaluations);
  ScriptClues clues;
  for (std::size_t index = 0; clues.evaluations.size() < wanted; ++index) {
    if (index > 0)
      saved.restore(process, copied.frames[index - 1], copied.stack_pointers[index], registers);
    if (copied.kinds[index] == Native::other && clues.evaluations.empty())
      clues.has_called_out = true;
    if (copied.kinds[index] == Native::evaluation)
      clues.evaluations.push_back(clues_of(process, registers, copied, index, live));
  }
  if (clues.has_called_out) add_near_words(clues, process.stack, copied);
  return clues;
}

}  // namespace callsift
