// The report's top-down and bottom-up views.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/analysis/costs/call_tree.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

CallTree chosen_tree(const Profile& profile, const ReportOptions& options);

void print_tree(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
