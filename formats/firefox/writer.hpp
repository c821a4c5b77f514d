// Writes a named profile in the Firefox Profiler's "processed" JSON format, with threads and time.
#pragma once

#include <iosfwd>

#include "formats/exports.hpp"

namespace callsift {

/// The profile's samples must not have been merged.
void write_firefox(const Profile& profile, const ExportOptions& options, std::ostream& out);

}  // namespace callsift
