// Learns the frame at an address from one way out of its function, with no need of the entry. That
// serves the cases of a `switch`, whatever form its table has, and functions that nothing names.
#pragma once

#include <cstdint>
#include <optional>

#include "profiler/recorder/rules/x86_64/reading.hpp"

namespace callsift::inference {

/// A reading of all paths has yet to bear it out. Only with `references` does it cross a call that
/// may never return.
std::optional<Start> find_way_out(Code& code, Callees& callees, std::uint64_t address,
                                  References* references = nullptr);

}  // namespace callsift::inference
