// Names the modules in which many stacks end for want of good unwind rules.
#pragma once

#include <string>
#include <vector>

#include "formats/profile.hpp"

namespace callsift {

std::vector<std::string> truncation_notes(const Profile& profile);

}  // namespace callsift
