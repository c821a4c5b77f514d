// Tells from a stack whether a thread was working, contending for a lock, or idle for lack of work,
// and which of the program's own functions is answerable.
#pragma once

#include <cstdint>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

enum class Activity : std::uint8_t {
  own,         // working if it ran; if it was blocked, asleep or in I/O
  contending,  // waiting or spinning on a lock or a barrier
  parked,      // waiting or spinning for work to do, or for other threads to end
};

struct StackRole {
  Activity activity = Activity::own;
  FunctionId function = kNone;  // the innermost outside the runtime libraries, or else of all
};

/// Of a thread with this stack, in a wait of the `recorded` kind.
Activity activity_in(const Profile& profile, WaitKind recorded, StackId stack);

/// Indexed by StackId, for the stacks that have samples. The profile must be named.
std::vector<StackRole> stack_roles(const Profile& profile);

}  // namespace callsift
