// The view of `callsift stat`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <map>

#include "profiler/views/comparison/words.hpp"
#include "profiler/views/output/csv.hpp"
#include "profiler/views/output/markdown.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

std::vector<std::string> figure_row(const RunFigure& figure) {
  const std::string title(figure.title);
  if (!figure.distribution) return {title, "unavailable", "", "", "", ""};
  const Distribution& all = *figure.distribution;
  const auto text_of = figure.unit == FigureUnit::seconds ? seconds_text
                       : figure.unit == FigureUnit::bytes ? memory_text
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

void print_text(const StatResult& result, std::ostream& out) {
  for (const TimedCommand& timed : result.commands) {
    print_command(printable_command(timed.command), out);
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
  print_markdown_notes(joined(remarks_on(result.commands.back().figures), wording_of(result.notes)),
                       out);
}

/// Up to the column `high`.
std::vector<CsvCell> row_of(const std::string& command, std::string_view figure,
                            const Estimate& estimate) {
  const std::optional<Interval>& interval = estimate.interval;
  return {command, figure, estimate.value, interval ? CsvCell(interval->low) : "",
          interval ? CsvCell(interval->high) : ""};
}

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

Json figure_json(const RunFigure& figure) {
  if (!figure.distribution) return {{"median", nullptr}, {"unavailable", figure.remark}};
  Json object;
  add_estimate(object, "median", figure.distribution->median);
  object["min"] = figure.distribution->min;
  object["max"] = figure.distribution->max;
  object["spread"] = figure.distribution->spread;
  object["outliers"] = figure.distribution->outliers;
  object["values"] = figure.values;
  if (!figure.remark.empty()) object["remark"] = figure.remark;
  return object;
}

void print_json(const StatResult& result, std::ostream& out) {
  Json document = series_document(result.plan, result.notes);
  for (const TimedCommand& timed : result.commands) {
    Json object = {{"command", timed.command}};
    for (const RunFigure& figure : timed.figures) {
      (figure.is_counter ? object["counters"] : object)[std::string(figure.key)] =
          figure_json(figure);
    }
    Json& causes = object["causes"] = Json::array();
    for (const SlowCause& cause : timed.causes) {
      causes.push_back({{"cause", cause.word}, {"explanation", cause.explanation}});
    }
    document["commands"].push_back(std::move(object));
  }
  if (result.ratio) add_estimate(document, "ratio", *result.ratio);
  if (result.wall) {
    document["verdict"] = word_of(result.wall->verdict);
    document["threshold"] = result.gate.threshold;
    document["wall"] = change_json(*result.wall, 1e6);
  }
  print_document(document, out);
}

}  // namespace

void show(const StatResult& result, OutputForm form, std::ostream& out) {
  constexpr std::array kByForm = {print_text, print_json, print_markdown, print_csv};
  kByForm.at(static_cast<std::size_t>(form))(result, out);
  if (form == OutputForm::csv) print_notes(result.notes, std::cerr);
}

}  // namespace callsift
