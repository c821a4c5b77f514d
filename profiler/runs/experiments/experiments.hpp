// What `stat`, `overhead`, `scale` and `compare` do with a series of runs, and what they find.
#pragma once

#include "profiler/analysis/comparison/outcome.hpp"
#include "profiler/analysis/scaling/scaling.hpp"
#include "profiler/runs/statistics/profiling_cost.hpp"
#include "profiler/runs/statistics/run_figures.hpp"
#include "profiler/runs/statistics/slow_runs.hpp"
#include "profiler/runs/trial.hpp"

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
  Notes notes;
};

/// Each of these takes a result that holds what was asked, and fills in the rest. `against` may be
/// empty. They throw RunFailure if a run fails.
void time_runs(StatResult& result, RunRequest request, const std::vector<std::string>& against,
               Rounds::Announce announce);

struct OverheadResult {
  SeriesPlan plan;
  std::vector<std::string> command;
  std::uint32_t frequency_hz = 0;  // the rate in effect
  ProfilingCost cost;
  Notes notes;
};

void measure_overhead(OverheadResult& result, const std::vector<std::string>& record_flags,
                      Rounds::Announce announce);

struct ScaleResult {
  SeriesPlan plan;
  std::vector<std::string> command;  // with {threads} still in it
  Scaling scaling;
  std::string verdict;
  std::vector<std::string> next_commands;  // ready for a shell
  Notes notes;
};

/// Without `threads`, takes 1, 2, 4 and so on up to the CPUs.
void measure_scaling(ScaleResult& result, std::vector<unsigned> threads,
                     std::vector<std::string> record_flags, Rounds::Announce announce);

Outcome outcome_of(Trial trial, const TrialPlan& plan);

}  // namespace callsift
