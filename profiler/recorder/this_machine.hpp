// What a recording keeps of the machine that it was made on.
#pragma once

#include <sched.h>

#include <optional>

#include "model/profile.hpp"

namespace callsift {

/// `affinity` is the program's, if that is not ours.
Machine this_machine(const std::optional<cpu_set_t>& affinity);

}  // namespace callsift
