// Reads folded stacks, as flame-graph tools write them: `main;solve;dot 12`.
#pragma once

#include <string_view>

#include "model/profile.hpp"

namespace callsift {

/// Throws std::runtime_error, with `name` and the line's number, for a malformed line.
Profile read_folded(std::string_view text, std::string_view name);

}  // namespace callsift
