// Walks a stack: registers and readable memory go in, frames and a stop reason come out.
#pragma once

#include <span>

#include "unwinder/rule_cache.hpp"
#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"
#include "unwinder/x86_64/trail.hpp"

namespace callsift::unwinder {

struct Walk {
  std::size_t depth = 0;
  Stop stop = Stop::not_walked;
};

/// The frame that `registers` are in, without any unwinding.
Frame innermost_frame(Target& target, const Registers& registers);

/// Fills `frames`, innermost first, and `stack_pointers` alike unless it is null. After
/// Stop::unknown_register or no_unwind_data, `registers` are those of the last frame, so a caller
/// that can supply what is lacking may walk on from there.
Walk walk(Target& target, RuleCache& rules, Registers& registers, std::span<Frame> frames,
          std::uint64_t* stack_pointers = nullptr);

/// Gives the same frames, in `trail`, at the cost of a load for each one that has not changed.
Walk walk(Target& target, RuleCache& rules, Registers& registers, Trail& trail);

}  // namespace callsift::unwinder
