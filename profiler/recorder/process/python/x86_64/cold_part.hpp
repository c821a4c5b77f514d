// Finds the part of a large function that the compiler has moved away as seldom run. In a stripped
// file, only the jumps to it tell whose it is.
#pragma once

#include <cstdint>

#include "profiler/os/descriptor.hpp"
#include "unwinder/target.hpp"

namespace callsift {

/// In the file's own addresses. Empty if there is none, or the file cannot be read.
unwinder::CodeRange cold_part_of(const Descriptor& file, unwinder::CodeRange function);

}  // namespace callsift
