// Finds the way out of a frame that has no unwind data, in a process that makes code at run time.
#pragma once

#include "unwinder/target.hpp"
#include "unwinder/x86_64/registers.hpp"
#include "unwinder/x86_64/rule.hpp"

namespace callsift::unwinder {

/// A rule for this one step, never to be cached. It is `missing` unless the code spells it out, or
/// rbp is shown to point at this very frame: an outer frame's rbp would skip callers unnoticed.
Rule infer_rule(Target& target, Frame frame, const Registers& registers);

}  // namespace callsift::unwinder
