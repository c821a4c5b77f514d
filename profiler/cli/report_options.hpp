// What the user asked of `report`, as every view receives it.
#pragma once

#include <cstddef>
#include <limits>

#include "formats/metric.hpp"

namespace callsift {

struct ReportOptions {
  Metric metric = Metric::cpu;
  bool sort_by_total = false;
  std::size_t limit = std::numeric_limits<std::size_t>::max();  // rows
};

}  // namespace callsift
