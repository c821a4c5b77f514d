// Walks the stack of a blocked thread. The kernel tells us only its rsp and rip, so where no inner
// frame has saved rbp, that has to be found.
#pragma once

#include "unwinder/walk.hpp"

namespace callsift {

/// With no other register known.
unwinder::Registers registers_at(std::uint64_t instruction, std::uint64_t stack_pointer = 0);

unwinder::Walk walk_without_frame_base(unwinder::Target& target, unwinder::RuleCache& rules,
                                       unwinder::Registers& registers,
                                       std::span<unwinder::Frame> frames);

}  // namespace callsift
