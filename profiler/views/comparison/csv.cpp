// Prints the result of `diff` or `compare` as CSV, with a row for each cost.
#include <algorithm>
#include <ostream>

#include "profiler/views/comparison/result.hpp"
#include "profiler/views/output/csv.hpp"

namespace callsift {

void print_csv(const ComparisonResult& result, std::ostream& out) {
  print_csv_row({"cost", "name", "verdict", "more_runs", "unit", "before", "after", "change",
                 "change_low", "change_high", "p_value", "file", "line", "module"},
                out);
  std::vector<CsvCell> overall = {
      "overall", "", word_of(result.verdict()),
      result.has_runs() ? result.decisive().first->more_runs : std::nullopt};
  overall.resize(14, "");
  print_csv_row(overall, out);
  if (!result.has_runs()) return;

  const auto print = [&](const char* cost, const FunctionChange& of, const Change& change,
                         std::string_view unit) {
    print_csv_row(
        {cost, of.name, word_of(change.verdict), change.more_runs, unit, change.before,
         change.after, change.growth, change.interval.low, change.interval.high, change.p_value,
         of.file, of.line != 0 ? std::optional(of.line) : std::nullopt, of.module},
        out);
  };
  const Difference& difference = result.difference;
  const Metric& metric = result.comparison.metric;
  print("whole", {metric.word}, difference.whole, metric.unit.word);
  if (difference.wall) print("wall", {}, *difference.wall, "microseconds");
  for (const FunctionChange& row : first_rows(difference.functions, result.options.limit)) {
    print("self", row, row.self, metric.unit.word);
    print("total", row, row.total, metric.unit.word);
  }
}

}  // namespace callsift
