// Finds what a frame of a sampled stack had in the registers that calls preserve. A walk keeps only
// those that unwinding needs.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"

namespace callsift {

/// By their DWARF numbers.
inline constexpr std::array kPreservedRegisters = {3U, 6U, 12U, 13U, 14U, 15U};

class SavedRegisters {
 public:
  /// Turns a frame's registers into its caller's, whose stack pointer is given. Those that no table
  /// tells of stay as they are.
  void restore(unwinder::Target& process, unwinder::Frame frame,
               std::uint64_t callers_stack_pointer, unwinder::Registers& registers);

 private:
  using Slots = std::array<std::int32_t, kPreservedRegisters.size()>;  // from the CFA; 0 for none

  static Slots find_slots(unwinder::Target& process, unwinder::Frame frame);

  std::unordered_map<std::uint64_t, Slots> slots_;  // by frame
};

}  // namespace callsift
