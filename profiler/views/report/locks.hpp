// The report's view of locks: deadlocks, then each object with who waited and who made them wait.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

void print_locks(const Profile& profile, const ReportOptions& options, std::ostream& out);
void print_locks_json(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
