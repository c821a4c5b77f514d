// What `diff` or `compare` found, and the forms that docs/diff.md specifies for it.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/comparison/outcome.hpp"
#include "profiler/runs/trial.hpp"
#include "profiler/views/comparison/words.hpp"

namespace callsift {

/// Shows a name from the user's program in a sentence.
using Quote = std::string (*)(std::string_view);

struct ComparisonResult : Outcome {
  ViewOptions options;
  std::optional<TrialPlan> plan;  // of `compare`, with the number of runs that it made
  TrialEnd end = TrialEnd::runs;

  // For people:

  std::string side_text(std::size_t side) const;  // its command, its file, or "the mean of 5 runs"
  std::string name(const FunctionChange& row) const;
  std::string amount(double value) const;
  /// The whole, unless shares are compared, and then the wall time if it is known.
  std::vector<Headline> headlines(Quote quote) const;
  std::string reason(Quote quote) const;  // for the verdict
  /// One, if the runs took longer than the metric shows.
  Notes wall_warnings() const;
  /// What the noise was judged from, and how to read the functions' table, whose `mark` is given.
  std::string noise_text(std::string_view mark = "A *") const;
  std::string interval_cell(const Change& change) const;  // "+7..+35%", of the old whole
  /// With `only_telling`, just those that changed beyond the noise or account for the whole's
  /// change.
  TextTable function_table(bool only_telling) const;
};

/// In the form that the options ask for. With CSV, the notes go to standard error.
void show(const ComparisonResult& result, std::ostream& out);

void print_json(const ComparisonResult& result, std::ostream& out);
void print_csv(const ComparisonResult& result, std::ostream& out);
void print_html(const ComparisonResult& result, std::ostream& out);

}  // namespace callsift
