// Recognises the programs that start a job's ranks, in a recording that was made from outside them.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "model/profile.hpp"

namespace callsift {

/// Those of srun or mpirun, of the processes above them, and of MPI's helpers.
std::set<std::uint32_t> launching_pids(const Profile& profile);

/// Says that ranks may be missing, if a launcher was recorded.
std::optional<Note> launcher_note(const Profile& profile);

}  // namespace callsift
