// What the user asked of `report`, as every view receives it.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "model/metric.hpp"
#include "profiler/analysis/costs/grouped_costs.hpp"
#include "profiler/cli/flags/arguments.hpp"

namespace callsift {

inline constexpr std::size_t kAllRows = std::numeric_limits<std::size_t>::max();

struct ReportOptions {
  Metric metric = Metric::cpu;
  bool sort_by_total = false;
  std::size_t limit = kAllRows;
  bool full_names = false;
  bool focused = false;
  double least_share = 0;  // of a row in a tree
  std::string function;
  Grouping grouping = Grouping::module;
  bool bottom_up = false;
};

Flag limit_flag();
Flag full_names_flag();
Flag json_flag();

/// The rows that --limit asks for. Without it, a screenful of text on a terminal, or else all.
std::size_t chosen_limit(const Arguments& arguments);

/// A flag's "5%" or "5" as 0.05. Throws if it is no percentage.
std::optional<double> chosen_share(const Arguments& arguments, std::string_view flag);

}  // namespace callsift
