// The figures of repeated runs of one command, each as a distribution.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/analysis/intervals.hpp"
#include "profiler/runs/statistics/run_usage.hpp"

namespace callsift {

enum class FigureUnit { seconds, count, bytes };

struct RunFigure {
  std::string_view key;    // in JSON
  std::string_view title;  // for people
  FigureUnit unit = FigureUnit::count;
  bool is_counter = false;
  std::vector<double> values;                // one for each run; none unless every run has one
  std::optional<Distribution> distribution;  // of those
  std::string remark;                        // why there are none, or what they leave out
};

/// Wall time first. `counters` names the runs' counters.
std::vector<RunFigure> run_figures(const std::vector<RunUsage>& runs,
                                   const std::vector<std::string_view>& counters);

}  // namespace callsift
