// What `diff` or `compare` found, and the forms that docs/diff.md specifies for it.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/comparison/difference.hpp"
#include "profiler/cli/comparison/gate.hpp"
#include "profiler/cli/report_options.hpp"
#include "profiler/runs/trial.hpp"
#include "profiler/views/comparison/words.hpp"

namespace callsift {

/// Shows a name from the user's program in a sentence.
using Quote = std::string (*)(std::string_view);

struct ComparisonResult {
  ReportOptions options;
  Gate gate;
  std::vector<std::string> before_files;
  std::vector<std::string> after_files;
  Comparison comparison;  // without runs if `compare` was stopped before a round had ended
  Difference difference;
  std::vector<std::string> notes;
  std::optional<TrialPlan> plan;  // of `compare`, with the number of runs that it made
  TrialEnd end = TrialEnd::runs;
  bool has_overrun = false;  // a run that was stopped took far longer than those that count

  bool has_runs() const { return !comparison.before.empty(); }
  MetricNames metric() const;

  /// The cost that has the worst verdict of those that count, and its function if it has one.
  std::pair<const Change*, const FunctionChange*> decisive() const;
  Verdict verdict() const;

  // For people:

  std::string side_text(std::size_t side) const;  // its command, its file, or "the mean of 5 runs"
  std::string name(const FunctionChange& row) const;
  std::string amount(double value) const;
  /// The whole, unless shares are compared, and then the wall time if it is known.
  std::vector<Headline> headlines(Quote quote) const;
  std::string reason(Quote quote) const;  // for the verdict
  /// Empty, unless the runs took longer than the metric shows.
  std::string wall_warning() const;
  /// What the noise was judged from, and how to read the functions' table, whose `mark` is given.
  std::string noise_text(std::string_view mark = "A *") const;
  std::string interval_cell(const Change& change) const;  // "+7..+35%", of the old whole
  /// With `only_telling`, just those that changed beyond the noise or account for the whole's
  /// change.
  TextTable function_table(bool only_telling) const;
};

void print_diff_text(const ComparisonResult& result, std::ostream& out);
void print_compare_text(const ComparisonResult& result, std::ostream& out);
void print_json(const ComparisonResult& result, std::ostream& out);
void print_markdown(const ComparisonResult& result, std::ostream& out);
void print_csv(const ComparisonResult& result, std::ostream& out);

}  // namespace callsift
