// Shows the result of `callsift scale` to people: the same tables as text and on a web page.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "formats/html/writer.hpp"
#include "model/text/printable.hpp"
#include "profiler/cli/scale_result.hpp"
#include "profiler/views/output/text_table.hpp"
#include "profiler/views/runs/series.hpp"

namespace callsift {
namespace {

constexpr std::size_t kTopFunctions = 10;

struct Section {
  std::string title;
  TextTable table;
};

std::string percent_text(double share) { return fmt::format("{:.0f}%", 100 * share); }
std::string speed_up_text(double ratio) { return fmt::format("{:.2f}x", ratio); }

/// In one unit, so that a row can be added up by eye.
std::string loss_text(double seconds, const ScalePoint& point) {
  const bool is_long = point.wall_s.value >= 10;
  const double amount = is_long ? seconds : 1000 * seconds;
  const int digits = is_long ? 2 : point.wall_s.value < 0.1 ? 1 : 0;
  const std::string text = fmt::format("{:.{}f}", amount, digits);
  return text.find_first_not_of("-0.") == std::string::npos ? "0" : text + (is_long ? " s" : " ms");
}

Section speed_up_section(const Scaling& scaling) {
  TextTable table{
      {{"Threads"}, {"Median"}, {"Speed-up"}, {"95% interval"}, {"Efficiency"}, {"95% interval"}}};
  for (const ScalePoint& point : scaling.points) {
    const bool is_first = table.rows.empty();
    table.rows.push_back({std::to_string(point.threads), seconds_text(point.wall_s.value),
                          speed_up_text(point.speed_up.value),
                          is_first ? "" : interval_text(point.speed_up, speed_up_text),
                          percent_text(point.efficiency.value),
                          is_first ? "" : interval_text(point.efficiency, percent_text)});
  }
  return {"Speed-up", table};
}

Section loss_section(const Scaling& scaling) {
  TextTable table{{{"Threads"}, {"Lost"}}};
  for (const LossCause& cause : kLossCauses) table.columns.push_back({std::string(cause.title)});
  for (const ScalePoint& point : std::span(scaling.points).subspan(1)) {
    auto& row = table.rows.emplace_back(
        std::vector{std::to_string(point.threads), loss_text(point.lost.total(), point)});
    for (const LossCause& cause : kLossCauses) {
      row.push_back(loss_text(point.lost.*cause.part, point));
    }
  }
  return {"Time lost against a perfect speed-up", table};
}

Section function_section(const Scaling& scaling) {
  const ScalePoint& last = scaling.points.back();
  TextTable table{{{"Lost"},
                   {"More CPU"},
                   {"Locks"},
                   {"Serial"},
                   {"Function", ColumnKind::name},
                   {"Module", ColumnKind::detail}}};
  for (const auto& [function, lost] : scaling.functions) {
    if (table.rows.size() == kTopFunctions) break;
    table.rows.push_back({loss_text(lost.total(), last), loss_text(lost.cpu, last),
                          loss_text(lost.locks, last), loss_text(lost.serial, last), function.first,
                          std::string(base_name(function.second))});
  }
  return {fmt::format("Functions that lose most, with {} threads", last.threads), table};
}

std::vector<Section> sections_of(const Scaling& scaling) {
  std::vector<Section> sections = {speed_up_section(scaling), loss_section(scaling)};
  if (!scaling.functions.empty()) sections.push_back(function_section(scaling));
  return sections;
}

}  // namespace

void print_text(const ScaleResult& result, std::ostream& out) {
  print_command(result.command, out);
  print_paragraph(plan_text(result.plan, "count"), out);
  for (const Section& section : sections_of(result.scaling)) {
    out << '\n' << section.title << ":\n";
    print_table(section.table, terminal_of(out), out);
  }
  out << '\n';
  print_notes(result.notes, out);
  print_paragraph("Verdict: " + result.verdict, out);
  for (const std::string& command : result.next_commands) {
    out << (&command == &result.next_commands.front() ? "Next: " : "      ") << command << '\n';
  }
}

void print_html(const ScaleResult& result, std::ostream& out) {
  HtmlSpeedUp curve{.title = printable_command(result.command), .notes = {result.verdict}};
  for (const ScalePoint& point : result.scaling.points) {
    const double value = point.speed_up.value;
    const Interval range = point.speed_up.interval.value_or(Interval{value, value});
    curve.points.push_back({static_cast<double>(point.threads), value, range.low, range.high});
  }
  for (const Section& section : sections_of(result.scaling)) {
    HtmlTable table{.title = section.title, .rows = section.table.rows};
    for (const Column& column : section.table.columns) table.headings.push_back(column.title);
    curve.tables.push_back(std::move(table));
  }
  for (const std::string& command : result.next_commands) curve.notes.push_back("Next: " + command);
  curve.notes.insert(curve.notes.end(), result.notes.begin(), result.notes.end());
  write_html(curve, out);
}

}  // namespace callsift
