// The few lines that `record` prints when the program has ended.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"

namespace callsift {

/// Takes a named profile. Fits the terminal if `out` is std::cout or std::cerr.
void print_summary(const Profile& profile, std::ostream& out);

}  // namespace callsift
