// Writes a named profile in the callgrind format, for KCachegrind and callgrind_annotate.
#pragma once

#include <iosfwd>
#include <span>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

/// With an event for each of its metrics, but for those that are sums of others.
void write_callgrind(const Profile& profile, std::ostream& out);

/// With one event for each of `metrics`.
void write_callgrind(const Profile& profile, std::span<const Metric> metrics, std::ostream& out);

}  // namespace callsift
