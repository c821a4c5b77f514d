// Gives a sample from outside its Python frames. The function and line are the sample's own, from
// its clues. The callers are those of a reading that has that function, and that the clues fit.
#pragma once

#include <span>
#include <vector>

#include "profiler/recorder/sources/outside/stacks/script_readings.hpp"

namespace callsift {

struct WovenSample {
  std::vector<LocationId> locations;
  bool is_cut = false;
  bool has_unread = false;
  std::uint32_t sharers = 0;  // earlier samples whose callers rest on the same reading
};

/// For one process.
class ScriptWeaver {
 public:
  explicit ScriptWeaver(RemotePython& python) : python_(python) {}

  /// `unread` is the label for frames that cannot be told.
  WovenSample weave(const NativeStack& native, const ScriptClues& clues, std::uint64_t time_ns,
                    std::span<ScriptReading* const> readings, LocationId unread);

 private:
  std::optional<CodePlaces::Place> next_instruction(const EvaluationClues& clues,
                                                    std::uint64_t time_ns);

  RemotePython& python_;
  // How often each register has held the pointer to the next instruction.
  std::array<std::uint64_t, unwinder::kRegisterCount> votes_{};
};

}  // namespace callsift
