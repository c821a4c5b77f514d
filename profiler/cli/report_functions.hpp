// The report's default view: functions with their self and total cost.
#pragma once

#include "formats/profile.hpp"
#include "profiler/analysis/function_costs.hpp"
#include "profiler/cli/report_options.hpp"
#include "profiler/cli/text_table.hpp"

namespace callsift {

FunctionCosts sorted_functions(const Profile& profile, const ReportOptions& options);

TextTable function_table(const Profile& profile, const FunctionCosts& costs, Metric metric);

TextTable functions_view(const Profile& profile, const ReportOptions& options);

}  // namespace callsift
