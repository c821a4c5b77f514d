// Writes a named profile as gzipped protobuf, for pprof and the stores that take its format.
#pragma once

#include <iosfwd>
#include <span>

#include "model/metric.hpp"
#include "model/profile.hpp"

namespace callsift {

/// One sample type for each of `metrics`. The first is the default, and has its sample count too.
void write_pprof(const Profile& profile, std::span<const Metric> metrics, std::ostream& out);

}  // namespace callsift
