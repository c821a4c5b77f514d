// What callsift.h finds in the agent. Programs outlive releases, so `callsift_connect_v1` and all
// that it returns must stay as they are; anything new gets a function of its own.
#pragma once

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/regions/clock_cost.hpp"

namespace callsift::agent {

CALLSIFT_EXPORT const callsift_interface_v1* callsift_connect_v1();

/// In a fork child, after its thread has been started again. It stays paused if its parent was.
void continue_regions_after_fork();

}  // namespace callsift::agent
