// What callsift.h finds in the agent. Programs outlive releases, so `callsift_connect_v1` and all
// that it returns must stay as they are; anything new gets a function of its own.
#pragma once

#include "profiler/agent/libc/next.hpp"
#include "profiler/agent/regions/clock_cost.hpp"

namespace callsift::agent {

CALLSIFT_EXPORT const callsift_interface_v1* callsift_connect_v1();

/// Makes the marks do what they do bare, in every thread and for good. They read the time-stamp
/// counter in the program's own code, which faults once a thread has forbidden that.
void disconnect_marks();

/// In a fork child, after its thread has been started again. It stays paused if its parent was.
void continue_regions_after_fork();

}  // namespace callsift::agent
