// The report's view of the regions that a program marked with callsift.h.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

inline constexpr unsigned kRegionHistogramRows = 8;

void print_regions(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_regions_json(const Profile& profile, const ReportOptions& options, std::ostream& out);

/// For the end of `record`: a line on the longest regions, if there are any.
void print_region_summary(const Profile& profile, std::ostream& out);

}  // namespace callsift
