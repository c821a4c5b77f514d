// The flags that say which metric and which part of a profile to take, the same for every command.
#pragma once

#include "profiler/analysis/query/query.hpp"
#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

/// Those that select and reshape.
Flags narrowing_flags(Query& query);

/// `remark` ends its help.
Flag metric_flag(std::optional<Metric>& metric, const std::string& remark = "");

/// --metric, --event, and the narrowing ones.
Flags query_flags(Query& query);

/// Completes a query whose flags have been parsed.
void spell_selection(const Arguments& arguments, Query& query);

}  // namespace callsift
