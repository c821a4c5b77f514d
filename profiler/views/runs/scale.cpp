// The view of `callsift scale`: the same tables as text and on a web page, and JSON.
#include <fmt/format.h>

#include "formats/html/writer.hpp"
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

std::string loss_text(double seconds, const ScalePoint& point) {
  return part_of_seconds_text(seconds, point.wall_s.value);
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
  for (const auto& [function, lost] : first_rows(scaling.functions, kTopFunctions)) {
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

void print_text(const ScaleResult& result, std::ostream& out) {
  print_command(printable_command(result.command), out);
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

Json loss_json(const TimeSplit& lost) {
  Json object = {{"total", lost.total()}};
  for (const LossCause& cause : kLossCauses) object[std::string(cause.word)] = lost.*cause.part;
  return object;
}

void print_json(const ScaleResult& result, std::ostream& out) {
  Json document = series_document(result.plan, result.notes);
  document["command"] = result.command;
  for (const ScalePoint& point : result.scaling.points) {
    Json object = {{"threads", point.threads}, {"threads_seen", point.threads_seen}};
    add_estimate(object, "median_s", point.wall_s);
    object["times_s"] = point.times_s;
    add_estimate(object, "speed_up", point.speed_up);
    add_estimate(object, "efficiency", point.efficiency);
    object["lost_s"] = loss_json(point.lost);
    document["points"].push_back(std::move(object));
  }
  Json& functions = document["functions"] = Json::array();
  for (const auto& [function, lost] : result.scaling.functions) {
    functions.push_back({{"name", function.first},
                         {"module", or_null(function.second)},
                         {"lost_s", loss_json(lost)}});
  }
  document["cause"] = result.scaling.cause ? Json(result.scaling.cause->word) : Json();
  document["verdict"] = result.verdict;
  document["next"] = result.next_commands;
  print_document(document, out);
}

}  // namespace

void show(const ScaleResult& result, OutputForm form, std::ostream& out) {
  (form == OutputForm::json ? print_json : print_text)(result, out);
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
  curve.notes = joined(curve.notes, wording_of(result.notes));
  write_html(curve, out);
}

}  // namespace callsift
