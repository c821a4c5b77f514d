// What `callsift stat` found, and its two forms: text and JSON.
#pragma once

#include <iosfwd>

#include "profiler/analysis/run_figures.hpp"
#include "profiler/analysis/slow_runs.hpp"
#include "profiler/runs/series.hpp"

namespace callsift {

struct TimedCommand {
  std::vector<std::string> command;
  std::vector<RunFigure> figures;
  std::vector<SlowCause> causes;
};

struct StatResult {
  SeriesPlan plan;
  std::vector<TimedCommand> commands;  // the program, then that of --against
  std::optional<Estimate> ratio;       // of the first's wall time to the second's
  std::vector<std::string> notes;
};

void print_text(const StatResult& result, std::ostream& out);
void print_json(const StatResult& result, std::ostream& out);

}  // namespace callsift
