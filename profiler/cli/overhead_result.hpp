// What `callsift overhead` found, and its two forms: text and JSON.
#pragma once

#include <iosfwd>

#include "profiler/runs/series.hpp"
#include "profiler/runs/statistics/profiling_cost.hpp"

namespace callsift {

struct OverheadResult {
  SeriesPlan plan;
  std::vector<std::string> command;
  std::uint32_t frequency_hz = 0;  // the rate in effect
  ProfilingCost cost;
  std::vector<std::string> notes;
};

void print_text(const OverheadResult& result, std::ostream& out);
void print_json(const OverheadResult& result, std::ostream& out);

}  // namespace callsift
