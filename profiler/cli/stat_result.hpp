// What `callsift stat` found, and its forms.
#pragma once

#include <iosfwd>

#include "profiler/cli/comparison/gate.hpp"
#include "profiler/runs/series.hpp"
#include "profiler/runs/statistics/run_figures.hpp"
#include "profiler/runs/statistics/slow_runs.hpp"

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
  Gate gate;
  std::optional<Change> wall;  // under a gate: from the second's to the first's, in microseconds
  std::vector<std::string> notes;
};

void print_text(const StatResult& result, std::ostream& out);
void print_markdown(const StatResult& result, std::ostream& out);
void print_csv(const StatResult& result, std::ostream& out);
void print_json(const StatResult& result, std::ostream& out);

}  // namespace callsift
