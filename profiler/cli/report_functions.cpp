#include "profiler/cli/report_functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "formats/printable.hpp"
#include "profiler/cli/wording.hpp"

namespace callsift {
namespace {

std::string source_text(const Profile& profile, const Function& function) {
  if (function.file == kNone) return {};
  const std::string_view file = base_name(profile.files[function.file]);
  return function.line == 0 ? std::string(file) : fmt::format("{}:{}", file, function.line);
}

std::string module_text(const Profile& profile, const Function& function) {
  if (function.module == kNone) return {};
  return std::string(base_name(profile.modules[function.module].path));
}

}  // namespace

FunctionCosts sorted_functions(const Profile& profile, const ReportOptions& options) {
  FunctionCosts costs = function_costs(profile, options.metric);
  if (options.sort_by_total) {
    std::ranges::stable_sort(costs.functions, std::greater(),
                             [](const FunctionCost& row) { return row.total.amount; });
  }
  return costs;
}

TextTable function_table(const Profile& profile, const FunctionCosts& costs, Metric metric) {
  TextTable table{{{"Self"},
                   {"%"},
                   {"Total"},
                   {"%"},
                   {"Function", ColumnKind::name},
                   {"Source", ColumnKind::detail},
                   {"Module", ColumnKind::detail}}};
  const std::uint64_t whole = costs.whole.amount;
  for (const FunctionCost& row : costs.functions) {
    const Function& function = profile.functions[row.function];
    table.rows.push_back({amount_text(row.self.amount, metric), share_text(row.self.amount, whole),
                          amount_text(row.total.amount, metric),
                          share_text(row.total.amount, whole), function.name,
                          source_text(profile, function), module_text(profile, function)});
  }
  return table;
}

TextTable functions_view(const Profile& profile, const ReportOptions& options) {
  return function_table(profile, sorted_functions(profile, options), options.metric);
}

}  // namespace callsift
