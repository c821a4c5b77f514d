// Prints the result of `callsift stat` as CSV, with a row for each figure of each command.
#include <ostream>

#include "model/text/printable.hpp"
#include "profiler/cli/stat_result.hpp"
#include "profiler/views/output/csv.hpp"

namespace callsift {
namespace {

/// Up to the column `high`.
std::vector<CsvCell> row_of(const std::string& command, std::string_view figure,
                            const Estimate& estimate) {
  const std::optional<Interval>& interval = estimate.interval;
  return {command, figure, estimate.value, interval ? CsvCell(interval->low) : "",
          interval ? CsvCell(interval->high) : ""};
}

}  // namespace

void print_csv(const StatResult& result, std::ostream& out) {
  const std::vector<CsvCell> titles = {"command", "figure", "value",    "low",    "high",   "min",
                                       "max",     "spread", "outliers", "remark", "verdict"};
  const auto print = [&](std::vector<CsvCell> row, std::string_view remark,
                         std::string_view verdict = "") {
    row.resize(titles.size() - 2, "");
    row.insert(row.end(), {remark, verdict});
    print_csv_row(row, out);
  };
  print_csv_row(titles, out);
  for (const TimedCommand& timed : result.commands) {
    const std::string command = printable_command(timed.command);
    for (const RunFigure& figure : timed.figures) {
      std::vector<CsvCell> row = {command, figure.key};
      if (const std::optional<Distribution>& all = figure.distribution) {
        row = row_of(command, figure.key, all->median);
        row.insert(row.end(),
                   {all->min, all->max, all->spread, static_cast<double>(all->outliers.size())});
      }
      print(std::move(row), figure.remark);
    }
  }
  const std::string program = printable_command(result.commands.front().command);
  if (result.ratio) print(row_of(program, "ratio", *result.ratio), "");
  if (const std::optional<Change>& wall = result.wall) {
    const Interval interval{wall->interval.low / 1e6, wall->interval.high / 1e6};
    print(row_of(program, "wall_change_s", {wall->growth / 1e6, interval}), "",
          word_of(wall->verdict));
  }
}

}  // namespace callsift
