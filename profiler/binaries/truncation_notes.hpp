// Names the modules in which many stacks end for want of good unwind rules.
#pragma once

#include <string>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

Notes truncation_notes(const Profile& profile);

}  // namespace callsift
