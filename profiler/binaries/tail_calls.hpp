// Puts back the frames that tail calls took off the stacks of waits. A function that ends by
// unlocking jumps to the unlock, and leaves no frame; but its caller's call still names it.
#pragma once

#include "model/profile.hpp"

namespace callsift {

/// Looks only where a stack with a wait object leaves the program for a runtime library, and only
/// at direct calls. Reads the binaries from disk; where one is gone or changed, nothing is added.
Profile restore_tail_calls(Profile profile);

}  // namespace callsift
