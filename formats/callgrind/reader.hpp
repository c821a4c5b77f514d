// Reads one event of a callgrind file. Such a file holds calls, not stacks: each self cost becomes
// a stack of one frame, and the calls go into the profile's `calls`.
#pragma once

#include <string_view>

#include "model/profile.hpp"

namespace callsift {

/// Whether the text begins as a callgrind file does.
bool is_callgrind(std::string_view text);

/// Reads `event`, or if that is empty the file's first, and adds up all parts.
/// Throws std::runtime_error, with `name` and the line's number, for a malformed line.
Profile read_callgrind(std::string_view text, std::string_view name, std::string_view event = {});

}  // namespace callsift
