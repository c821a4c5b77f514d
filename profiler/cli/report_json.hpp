// The report's views as JSON documents, which docs/reports.md specifies.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

void print_functions_json(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_one_function_json(const Profile& profile, const ReportOptions& options,
                             std::ostream& out);
void print_groups_json(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_tree_json(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_ranks_json(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_threads_json(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
