// From glibc 2.41 on, `read`, `poll` and every other call that can be cancelled enters the kernel
// through the same internal stubs. This gives their time back to the call.
#pragma once

#include "model/profile.hpp"

namespace callsift {

bool is_cancellation_stub(const Profile& profile, const Location& location);

/// Takes the stubs' frames off every stack on which their own library called them. Locations and
/// stacks keep their indices. Does nothing to locations that have no names yet.
void skip_cancellation_stubs(Profile& profile);

}  // namespace callsift
