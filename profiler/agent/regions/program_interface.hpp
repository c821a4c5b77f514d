// What callsift.h finds in the agent. Programs outlive releases, so `callsift_connect_v1` and all
// that it returns must stay as they are; anything new gets a function of its own.
#pragma once

namespace callsift::agent {

/// In a fork child, after its thread has been started again. It stays paused if its parent was.
void continue_regions_after_fork();

}  // namespace callsift::agent
