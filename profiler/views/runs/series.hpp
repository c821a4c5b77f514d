// What the commands that run a program repeatedly show alike: progress, estimates and notes.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "profiler/analysis/intervals.hpp"
#include "profiler/runs/series.hpp"
#include "profiler/views/output/terminal.hpp"

namespace callsift {

/// On standard error: one line that rewrites itself on a terminal, and elsewhere a line now and
/// then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const SeriesStep& step);

 private:
  Terminal terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point shown_;
};

inline constexpr int kFailedRunStatus = 1;

/// Runs all the plan's rounds, with progress. A failed run becomes that exit status.
Series run_with_progress(const SeriesPlan& plan, const std::vector<Variant>& variants,
                         const HeldSignals& signals, int failure_status = kFailedRunStatus);

/// The verdict, and a word if there were too few runs.
std::vector<std::string> series_notes(const SeriesPlan& plan, std::vector<std::string> verdict);

std::string seconds_text(double seconds);  // to four digits: "1.253 s", "12.40 ms"
std::string ratio_text(double ratio);      // "1.25x"

/// "1.20x to 1.31x", or "-" where there is none.
std::string interval_text(const Estimate& estimate, std::string (*text_of)(double));

void print_command(const std::vector<std::string>& command, std::ostream& out);

/// "10 runs of each mode, after 1 to warm up, on CPU 2."
std::string plan_text(const SeriesPlan& plan, std::string_view of_each);

void print_notes(const std::vector<std::string>& notes, std::ostream& out);

}  // namespace callsift
