// What the recorder needs to walk a stack itself.
#pragma once

#include <span>

#include "unwinder/frame.hpp"

namespace callsift {

/// Loads it, the first time.
bool has_libunwind();

/// For the frames of one walk at a time, innermost first: as many as the agent keeps.
std::span<unwinder::Frame> room_for_walk();

}  // namespace callsift
