// The report's views of functions: all with their self and total cost, or one with its callers and
// callees.
#pragma once

#include <iosfwd>

#include "model/profile.hpp"
#include "profiler/analysis/costs/function_costs.hpp"
#include "profiler/cli/report_options.hpp"
#include "profiler/views/output/text_table.hpp"

namespace callsift {

FunctionCosts sorted_functions(const Profile& profile, const ReportOptions& options);

/// For a summary: without the sampling errors.
TextTable function_table(const Profile& profile, const FunctionCosts& costs, Metric metric);

void print_functions(const Profile& profile, const ReportOptions& options, std::ostream& out);

/// A function's name, where it is defined, and its self and total cost.
void print_function_heading(const Profile& profile, const ReportOptions& options,
                            const FunctionCost& row, const Cost& whole, std::ostream& out);

void print_one_function(const Profile& profile, const ReportOptions& options, std::ostream& out);

}  // namespace callsift
