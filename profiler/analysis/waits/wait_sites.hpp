// Blocked time by the place in the program that asked to wait. A flat profile would put nearly all
// of it in the C library's few system calls.
#pragma once

#include <cstdint>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

struct WaitSite {
  /// The innermost function outside the runtime libraries and the system's headers; on a stack
  /// that has none, the innermost of all.
  FunctionId function = kNone;
  FunctionId call = kNone;  // what it called to wait; kNone if it made the system call itself
  std::uint64_t microseconds = 0;
};

/// The longest first.
std::vector<WaitSite> wait_sites(const Profile& profile);

}  // namespace callsift
