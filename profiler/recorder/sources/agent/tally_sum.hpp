// Adds up the tallies that a process's threads keep for one region. They may be changing as they
// are read, and the program may have overwritten them.
#pragma once

#include <span>

#include "model/regions.hpp"
#include "profiler/protocol/regions.hpp"

namespace callsift {

/// Fills in all but the process, the name, and the clock's rate and step.
RegionPasses sum_of(std::span<const protocol::RegionTally* const> tallies);

}  // namespace callsift
