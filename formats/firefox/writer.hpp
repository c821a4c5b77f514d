// Writes a named profile in the Firefox Profiler's "processed" JSON format, with threads and time.
#pragma once

#include <iosfwd>

#include "model/metric.hpp"
#include "model/profile.hpp"

namespace callsift {

struct FirefoxOptions {
  Metric metric = Metric::cpu;
  bool gzip = false;
};

/// The profile's samples must not have been merged.
void write_firefox(const Profile& profile, const FirefoxOptions& options, std::ostream& out);

}  // namespace callsift
