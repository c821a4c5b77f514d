// Joins the profiles of a job's ranks, or of repeated runs, into one.
#pragma once

#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Takes at least one, all named. Modules, functions and stacks that are alike become one; every
/// process and thread stays apart. Runs that overlapped keep their places in time, and the gaps
/// between the others are closed.
Profile merge_profiles(std::vector<Profile> profiles);

}  // namespace callsift
