// Writes a named profile as folded stacks, the input of most flame-graph tools.
#pragma once

#include <iosfwd>

#include "formats/exports.hpp"

namespace callsift {

/// One line for each distinct sequence of names that has a cost, in order of those names.
void write_folded(const Profile& profile, const ExportOptions& options, std::ostream& out);

}  // namespace callsift
