// Writes a named profile as gzipped protobuf, for pprof and the stores that take its format.
#pragma once

#include <iosfwd>

#include "formats/exports.hpp"

namespace callsift {

/// One sample type for each metric. The first is the default, and has its sample count too.
void write_pprof(const Profile& profile, const ExportOptions& options, std::ostream& out);

}  // namespace callsift
