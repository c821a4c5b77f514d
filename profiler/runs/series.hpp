// The run loop of `stat`, `overhead` and `scale`: rounds in which each variant of a command runs
// once, in shuffled order, so that a machine's drift falls on all variants alike.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/analysis/verdict.hpp"
#include "profiler/runs/single_run.hpp"

namespace callsift {

struct SeriesPlan {
  unsigned runs = 0;
  unsigned warmup = 1;
  std::string prepare;  // a shell command
  std::string input = "/dev/null";
  CpuList cpus;
};

struct Variant {
  std::string name;    // for messages: "mode stacks"; empty if it is the only one
  RunRequest request;  // the plan adds the input
  /// Called after each run that succeeded. May correct what was measured, or throw.
  std::function<void(RunOutcome& outcome, bool timed)> inspect;
};

struct SeriesStep {
  std::string name;  // "run 3 of 10, mode stacks"
  std::size_t done = 0;
  std::size_t total = 0;
};

struct Series {
  std::vector<std::vector<RunUsage>> runs;  // for each variant, one for each timed round
  Conditions conditions;
};

/// The program, or the command that prepares for it, did not end with status 0.
struct RunFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Calls `announce` before each run. Throws RunFailure, naming the run and its status.
Series run_series(const SeriesPlan& plan, const std::vector<Variant>& variants,
                  const HeldSignals& signals,
                  const std::function<void(const SeriesStep&)>& announce);

}  // namespace callsift
