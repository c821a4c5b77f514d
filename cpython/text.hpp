// Turns the characters of a Python string into UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace callsift::cpython {

/// Each character has `width` bytes: 1, 2 or 4. The bytes of a path that was not UTF-8 come back.
std::string to_utf8(std::string_view characters, unsigned width);

}  // namespace callsift::cpython
