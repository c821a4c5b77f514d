#include "profiler/recorder/sources/outside/stacks/script_clues.hpp"

#include <algorithm>
#include <cstring>

#include "profiler/recorder/x86_64/processor.hpp"

namespace callsift {
namespace {

using cpython::Native;

constexpr std::uint64_t kMostNearBytes = 4096;

StackWords words_between(const unwinder::StackWindow& copy, std::uint64_t begin,
                         std::uint64_t end) {
  begin = (std::max(begin, copy.begin) + 7) / 8 * 8;
  end = std::min(end, copy.begin + copy.size);
  if (end < begin + 8) return {};
  StackWords part{begin, std::vector<std::uint64_t>((end - begin) / 8)};
  std::memcpy(part.words.data(), copy.bytes + (begin - copy.begin), 8 * part.words.size());
  return part;
}

}  // namespace

bool ScriptClues::points_to(std::uint64_t instruction) const {
  constexpr std::uint64_t kLongestInstruction = 20;  // with its caches
  const auto found = std::ranges::lower_bound(pointers, instruction);
  return instruction != 0 && found != pointers.end() && *found - instruction <= kLongestInstruction;
}

std::size_t ScriptClues::likeness(const StackWords& other) const {
  const auto agrees = [&](std::uint64_t slot) { return near.at(slot) == other.at(slot); };
  if (!std::ranges::all_of(return_slots, agrees)) return 0;
  std::size_t count = 0;
  for (std::uint64_t slot = near.address; slot < near.end(); slot += 8)
    count += agrees(slot) ? 1 : 0;
  return count;
}

std::optional<ScriptClues> find_clues(const ClockFired& sample, std::span<const Native> kinds,
                                      std::span<const std::uint64_t> stack_pointers) {
  const auto index_of = [&](Native kind, std::size_t from) -> std::size_t {
    return std::find(kinds.begin() + static_cast<std::ptrdiff_t>(from), kinds.end(), kind) -
           kinds.begin();
  };
  if (index_of(Native::evaluation, 0) == kinds.size() || !sample.registers) return std::nullopt;
  const std::size_t foreign = index_of(Native::other, 0);
  ScriptClues clues{.callees = index_of(Native::evaluation, foreign)};
  clues.has_called_out = clues.callees < kinds.size();
  if (!clues.has_called_out) clues.callees = index_of(Native::evaluation, 0);
  for (std::size_t index = 0; clues.has_called_out && index < foreign; ++index) {
    if (kinds[index] == Native::evaluation) clues.callback = index + 1;
  }

  const std::size_t caller = clues.callees;
  const std::uint64_t end = stack_pointers[std::min(caller + 1, kinds.size() - 1)];
  clues.near = words_between(sample.stack, std::max(stack_pointers[0], end - kMostNearBytes), end);
  const auto add = [&](const StackWords& part) {
    clues.pointers.insert(clues.pointers.end(), part.words.begin(), part.words.end());
  };
  add(words_between(sample.stack, std::max(stack_pointers[caller], end - kMostNearBytes), end));
  for (std::size_t index = std::max<std::size_t>(clues.callback, 1); index <= caller; ++index) {
    const std::uint64_t return_slot = stack_pointers[index] - 8;
    add(words_between(
        sample.stack,
        std::max(return_slot - 8 * kPreservedRegisters.size(), stack_pointers[index - 1]),
        return_slot));
    if (return_slot >= clues.near.address) clues.return_slots.push_back(return_slot);
  }
  for (const unsigned number : kPreservedRegisters) {
    if (clues.callback == 0) clues.pointers.push_back(sample.registers->value[number]);
  }
  std::ranges::sort(clues.pointers);
  return clues;
}

}  // namespace callsift
