// Tells the program's own code from that of the libraries through which it waits.
#pragma once

#include "model/profile.hpp"

namespace callsift {

/// The C, C++, Rust, OpenMP and Qt runtimes, and code from the system's or a toolchain's headers.
bool is_runtime(const Profile& profile, const Function& function);

bool is_openmp(const Profile& profile, const Function& function);
bool is_mpi(const Profile& profile, const Function& function);

}  // namespace callsift
