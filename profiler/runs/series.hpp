// The run loop of `stat`, `compare`, `overhead` and `scale`: rounds in which each variant of a
// command runs once, in shuffled order, so that a machine's drift falls on all variants alike.
#pragma once

#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/single_run.hpp"

namespace callsift {

struct SeriesPlan {
  unsigned runs = 0;  // 0 if that is not settled beforehand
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
  std::size_t total = 0;  // 0 if it is not known
};

struct Series {
  std::vector<std::vector<RunUsage>> runs;  // for each variant, one for each timed round
  Conditions conditions;
};

/// The program, or the command that prepares for it, did not end with status 0.
struct RunFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Refers to what it was made from.
class Rounds {
 public:
  using Announce = std::function<void(const SeriesStep&)>;
  using Deadline = std::chrono::steady_clock::time_point;

  /// `announce` is called before each run.
  Rounds(const SeriesPlan& plan, const std::vector<Variant>& variants, const HeldSignals& signals,
         Announce announce);

  /// The warm-up rounds come first. Throws RunFailure, naming the run and its status.
  void run_next(Deadline deadline = Deadline::max());

  /// The timed rounds that are complete.
  unsigned timed() const { return done_ - std::min(done_, plan_.warmup); }
  Series series() const;

 private:
  void run(std::size_t variant, const std::string& name, Deadline deadline);

  const SeriesPlan& plan_;
  const std::vector<Variant>& variants_;
  const HeldSignals& signals_;
  Announce announce_;
  MachineWatch watch_;
  std::mt19937 random_{std::random_device{}()};
  std::vector<std::vector<RunUsage>> runs_;
  std::vector<bool> counters_would_slow_;
  std::string_view emulator_;
  unsigned done_ = 0;
};

/// Runs all the plan's rounds.
Series run_series(const SeriesPlan& plan, const std::vector<Variant>& variants,
                  const HeldSignals& signals, Rounds::Announce announce);

/// Adds a note if there were too few runs.
Notes series_notes(const SeriesPlan& plan, Notes verdict);

}  // namespace callsift
