// Walks the stack of a blocked thread. The kernel tells us only its rsp and rip, so where no inner
// frame has saved rbp, that has to be found.
#pragma once

#include "unwinder/walk.hpp"

namespace callsift {

unwinder::Walk walk_without_frame_base(unwinder::Target& target, unwinder::RuleCache& rules,
                                       unwinder::Registers registers,
                                       std::span<unwinder::Frame> frames);

}  // namespace callsift
