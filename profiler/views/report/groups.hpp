// The report's views by module, file, line and process.
#pragma once

#include <iosfwd>
#include <string>

#include "model/profile.hpp"
#include "profiler/analysis/costs/grouped_costs.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

std::string_view word_of(Grouping grouping);

GroupedCosts sorted_groups(const Profile& profile, const ReportOptions& options);

/// A module's or a file's path, `path:line`, or a process's name.
std::string group_name(const Profile& profile, const Group& group, Grouping grouping);

void print_groups(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
