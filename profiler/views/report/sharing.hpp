// `report --sharing`: the cache lines that threads share, as text and as JSON.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

/// Throws, naming the way out, if the profile has no registers or a flag makes no sense here.
void require_sharing(const Profile& profile, const Arguments& arguments);

void print_sharing(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_sharing_json(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
