// Prints the result of `callsift stat` for people: on a terminal, or in Markdown.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <ostream>

#include "model/text/printable.hpp"
#include "model/text/quantities.hpp"
#include "profiler/cli/stat_result.hpp"
#include "profiler/views/comparison/words.hpp"
#include "profiler/views/output/markdown.hpp"
#include "profiler/views/output/text_table.hpp"
#include "profiler/views/report/cells.hpp"
#include "profiler/views/runs/series.hpp"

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

TextTable figure_table(const std::vector<RunFigure>& figures) {
  TextTable table{
      {{"", ColumnKind::label}, {"Median"}, {"95% interval"}, {"Min"}, {"Spread"}, {"Outliers"}}};
  for (const RunFigure& figure : figures) table.rows.push_back(figure_row(figure));
  return table;
}

std::vector<std::string> remarks_on(const std::vector<RunFigure>& figures) {
  std::map<std::string, std::vector<std::string_view>> titles;
  for (const RunFigure& figure : figures) {
    if (!figure.remark.empty()) titles[figure.remark].push_back(figure.title);
  }
  std::vector<std::string> remarks;
  remarks.reserve(titles.size());
  for (const auto& [remark, list] : titles) {
    remarks.push_back(fmt::format("{}: {}.", fmt::join(list, ", "), remark));
  }
  return remarks;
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

std::array<Headline, 1> gate_headline(const Change& wall) {
  return {time_headline("Mean wall time", wall)};
}

}  // namespace

void print_text(const StatResult& result, std::ostream& out) {
  for (const TimedCommand& timed : result.commands) {
    print_command(timed.command, out);
    print_paragraph(plan_text(result.plan, result.ratio ? "command" : ""), out);
    out << '\n';
    print_table(figure_table(timed.figures), terminal_of(out), out);
    out << '\n';
    if (&timed == &result.commands.back()) {
      for (const std::string& remark : remarks_on(timed.figures)) print_paragraph(remark, out);
    }
    for (const SlowCause& cause : timed.causes) print_paragraph(cause.explanation, out);
    if (result.ratio && (!timed.causes.empty() || &timed == &result.commands.back())) out << '\n';
  }
  if (result.wall) {
    const auto headline = gate_headline(*result.wall);
    print_table(headline_table(headline), terminal_of(out), out);
    out << '\n';
    print_verdict(result.wall->verdict, reason_text(headline, result.gate.threshold), out);
  } else if (result.ratio) {
    print_paragraph(comparison_text(*result.ratio), out);
  }
  print_notes(result.notes, out);
}

void print_markdown(const StatResult& result, std::ostream& out) {
  if (result.wall) {
    const auto headline = gate_headline(*result.wall);
    print_markdown_verdict(result.wall->verdict, reason_text(headline, result.gate.threshold), out);
    print_markdown_table(headline_table(headline), out);
  } else if (result.ratio) {
    out << comparison_text(*result.ratio) << "\n\n";
  }
  for (const TimedCommand& timed : result.commands) {
    out << fmt::format("{}: {}\n\n", code_span(printable_command(timed.command)),
                       plan_text(result.plan, result.ratio ? "command" : ""));
    print_markdown_table(figure_table(timed.figures), out);
    for (const SlowCause& cause : timed.causes) out << cause.explanation << "\n\n";
  }
  print_markdown_notes(joined(remarks_on(result.commands.back().figures), result.notes), out);
}

}  // namespace callsift
