// Finds the threads that keep others waiting, where that can be seen from outside.
#pragma once

#include <deque>

#include "profiler/recorder/recorded_slot.hpp"

namespace callsift {

/// After the looks at one process's threads that were taken at `now_ns`.
void blame_holders(std::deque<RecordedSlot>& slots, WaitReader& reader, std::uint64_t now_ns);

}  // namespace callsift
