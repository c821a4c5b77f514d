// Says how much of a profile lies in OpenMP workers that were not put under their regions' callers.
#pragma once

#include <optional>

#include "model/profile.hpp"

namespace callsift {

/// The profile must be named.
std::optional<Note> openmp_note(const Profile& profile);

}  // namespace callsift
