// Finds the threads that keep others waiting, where that can be seen from outside.
#pragma once

#include <deque>
#include <span>

#include "profiler/recorder/sources/agent/recorded_slot.hpp"

namespace callsift {

struct WatchedProcess {
  std::deque<RecordedSlot>& slots;
  WaitReader& reader;
};

/// After that round's looks at all their threads.
void blame_holders(std::span<const WatchedProcess> processes, Round round);

}  // namespace callsift
