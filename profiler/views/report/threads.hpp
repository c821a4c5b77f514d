// The report's view of each thread's life.
#pragma once

#include <iosfwd>
#include <vector>

#include "model/profile.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

/// What the samples, and not the kernel's counts, give each thread. Indexed by ThreadId.
std::vector<Cost> thread_costs(const Profile& profile, Metric metric);

void print_threads(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
