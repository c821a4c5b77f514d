// Prints the result of `callsift stat` for people.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <ostream>

#include "profiler/cli/series_output.hpp"
#include "profiler/cli/stat_result.hpp"
#include "profiler/cli/text_table.hpp"
#include "profiler/cli/wording.hpp"

namespace callsift {
namespace {

std::string bytes_text(double bytes) {
  const double mebibytes = bytes / (1 << 20);
  return mebibytes < 1000 ? fmt::format("{:.1f} MiB", mebibytes)
                          : fmt::format("{:.2f} GiB", mebibytes / 1024);
}

std::string events_text(double count) {
  if (count >= 999.95e6) return fmt::format("{:.3f} G", count / 1e9);
  if (count >= 1e6) return fmt::format("{:#.4g} M", count / 1e6);
  return count_text(std::llround(count));
}

std::vector<std::string> figure_row(const RunFigure& figure) {
  const std::string title(figure.title);
  if (!figure.distribution) return {title, "unavailable", "", "", "", ""};
  const Distribution& all = *figure.distribution;
  const auto text_of = figure.unit == FigureUnit::seconds ? seconds_text
                       : figure.unit == FigureUnit::bytes ? bytes_text
                                                          : events_text;
  const double median = all.median.value;
  return {title,
          text_of(median),
          interval_text(all.median, text_of),
          text_of(all.min),
          median > 0 ? fmt::format("{:.1f}%", 100 * all.spread / median) : "-",
          std::to_string(all.outliers.size())};
}

void print_figures(const std::vector<RunFigure>& figures, std::ostream& out) {
  TextTable table{
      {{"", ColumnKind::name}, {"Median"}, {"95% interval"}, {"Min"}, {"Spread"}, {"Outliers"}}};
  for (const RunFigure& figure : figures) table.rows.push_back(figure_row(figure));
  // Cutting a row's title would save little, and lose its meaning.
  Terminal terminal = terminal_of(out);
  terminal.columns.reset();
  print_table(std::move(table), terminal, out);
}

void print_remarks(const std::vector<RunFigure>& figures, std::ostream& out) {
  std::map<std::string, std::vector<std::string_view>> titles;
  for (const RunFigure& figure : figures) {
    if (!figure.remark.empty()) titles[figure.remark].push_back(figure.title);
  }
  for (const auto& [remark, list] : titles) {
    print_paragraph(fmt::format("{}: {}.", fmt::join(list, ", "), remark), out);
  }
}

std::string comparison_text(const Estimate& ratio) {
  const std::string times =
      fmt::format("The first command takes {} the time of the second", ratio_text(ratio.value));
  if (!ratio.interval) return times + '.';
  return fmt::format("{} (95% interval {}): {}.", times, interval_text(ratio, ratio_text),
                     ratio.surely_above(1)   ? "it is slower"
                     : ratio.surely_below(1) ? "it is faster"
                                             : "the difference is within noise");
}

}  // namespace

void print_text(const StatResult& result, std::ostream& out) {
  for (const TimedCommand& timed : result.commands) {
    print_command(timed.command, out);
    print_paragraph(plan_text(result.plan, result.ratio ? "command" : ""), out);
    out << '\n';
    print_figures(timed.figures, out);
    out << '\n';
    if (&timed == &result.commands.back()) print_remarks(timed.figures, out);
    for (const SlowCause& cause : timed.causes) print_paragraph(cause.explanation, out);
    if (result.ratio && (!timed.causes.empty() || &timed == &result.commands.back())) out << '\n';
  }
  if (result.ratio) print_paragraph(comparison_text(*result.ratio), out);
  print_notes(result.notes, out);
}

}  // namespace callsift
