// Finds an instruction's line in a code object's table, which has had three formats.
#pragma once

#include <cstdint>
#include <string_view>

namespace callsift::cpython {

/// `offset` is in bytes, or kNowhere for a function that has yet to begin. Gives 0 for an
/// instruction that the compiler made up, and wherever the table is cut short or makes no sense.
std::uint32_t line_at(unsigned minor, std::string_view table, std::uint32_t first_line,
                      std::uint32_t offset);

}  // namespace callsift::cpython
