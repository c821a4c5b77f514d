// The report's view of imbalance: each rank's work, each function's spread, and the spinning.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/analysis/ranks/imbalance.hpp"
#include "profiler/cli/report_options.hpp"

namespace callsift {

Imbalance sorted_imbalance(const Profile& profile, const ReportOptions& options);

void print_ranks(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
