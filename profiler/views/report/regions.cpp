// The view of the regions that a program marked with callsift.h.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

constexpr std::size_t kRegionsInSummary = 3;
constexpr std::size_t kLongestBar = 30;
constexpr unsigned kRegionHistogramRows = 8;

std::string cycles_text(double ns, const RegionClock& clock) {
  return count_text(
      static_cast<std::uint64_t>(std::min(ns / nanoseconds_in(1, clock) + 0.5, 0x1p63)));
}

Row row_of(const RegionTiming& timing) {
  const PassDistribution& passes = timing.typical();
  const auto if_any = [&](const std::string& cell) { return timing.count() != 0 ? cell : "-"; };
  return {count_text(timing.count()),
          if_any(nanoseconds_text(passes.quantile_ns(0.5))),
          if_any(cycles_text(passes.quantile_ns(0.5), timing.clock)),
          if_any(nanoseconds_text(passes.quantile_ns(0.9))),
          if_any(nanoseconds_text(passes.quantile_ns(0.99))),
          if_any(nanoseconds_text(timing.total_ns())),
          timing.name};
}

void print_histogram(const RegionTiming& timing, std::ostream& out) {
  const std::vector<HistogramRow> rows = timing.typical().histogram(kRegionHistogramRows);
  if (rows.size() < 2) return;
  const auto fullest = static_cast<double>(std::ranges::max(rows, {}, &HistogramRow::count).count);
  TextTable table{
      {{"From"}, {"To"}, {"Cycles", ColumnKind::aside}, {"Passes"}, {"", ColumnKind::name}}};
  for (const HistogramRow& row : rows) {
    const double bar =
        std::ceil(kLongestBar * static_cast<double>(row.count) / std::max(fullest, 1.0));
    table.rows.push_back({"  " + nanoseconds_text(row.from_ns), nanoseconds_text(row.to_ns),
                          cycles_text(row.from_ns, timing.clock) + "+", count_text(row.count),
                          std::string(static_cast<std::size_t>(bar), '#')});
  }
  print_table(std::move(table), terminal_of(out), out);
}

void print_set_apart(const RegionTiming& timing, std::ostream& out) {
  if (timing.set_apart.count() == 0) return;
  std::vector<std::string> causes;
  for (const auto& [count, cause] :
       {std::pair{timing.switched, "switched out"}, std::pair{timing.migrated, "migrated"},
        std::pair{timing.interrupted(), "interrupted by a sample or another signal"}}) {
    if (count != 0) causes.push_back(fmt::format("{} {}", count_text(count), cause));
  }
  if (timing.undisturbed.count() == 0) {
    return print_paragraph(
        fmt::format("No pass was undisturbed ({}), so these figures include time spent elsewhere.",
                    fmt::join(causes, ", ")),
        out);
  }
  print_paragraph(
      fmt::format("Set apart, with a median of {}: {}.",
                  nanoseconds_text(timing.set_apart.quantile_ns(0.5)), fmt::join(causes, ", ")),
      out);
}

void print_warnings(const RegionTiming& timing, std::ostream& out) {
  if (timing.is_too_short()) {
    print_paragraph(
        fmt::format("Too short for the clock, which needs about {}. Repeat the work inside the "
                    "region, and divide.",
                    nanoseconds_text(timing.shortest_sound_ns())),
        out);
  }
  if (timing.unfinished != 0) {
    print_paragraph(
        fmt::format("Never ended, and so not timed: {}. A return, a longjmp, or the end of the "
                    "thread or the recording came before CALLSIFT_END.",
                    counted(timing.unfinished, "pass")),
        out);
  }
  if (timing.unmatched != 0) {
    print_paragraph(
        fmt::format("Unmatched: CALLSIFT_END came {} with no pass open. It needs a CALLSIFT_BEGIN "
                    "of the same name in the same thread.",
                    counted(timing.unmatched, "time")),
        out);
  }
}

void print_clock(const RegionClock& clock, std::ostream& out) {
  print_paragraph(
      fmt::format("Cycles are reference cycles, at {:.3f} GHz. The clock advances in steps of {}; "
                  "its own cost, {} a pass, has been subtracted.",
                  static_cast<double>(clock.cycles_per_second) / 1e9,
                  nanoseconds_text(nanoseconds_in(clock.step, clock)),
                  nanoseconds_text(nanoseconds_in(clock.cost, clock))),
      out);
}

double rounded(double value) { return std::round(value * 100) / 100; }

void add_figures(Json& row, const PassDistribution& passes, const RegionClock& clock) {
  const std::pair<std::string, double> figures[] = {
      {"median", passes.quantile_ns(0.5)}, {"min", passes.least_ns()},
      {"p10", passes.quantile_ns(0.1)},    {"p90", passes.quantile_ns(0.9)},
      {"p99", passes.quantile_ns(0.99)},   {"max", passes.most_ns()},
      {"mean", passes.mean_ns()}};
  for (const auto& [name, ns] : figures) {
    const bool is_known = passes.count() != 0;
    row[name + "_ns"] = is_known ? Json(rounded(ns)) : Json();
    row[name + "_cycles"] = is_known ? Json(rounded(ns / nanoseconds_in(1, clock))) : Json();
  }
}

Json region_json(const RegionTiming& timing) {
  const RegionClock& clock = timing.clock;
  Json row = {{"name", timing.name}, {"count", timing.count()}};
  add_figures(row, timing.typical(), clock);
  row["total_ns"] = rounded(timing.total_ns());
  Json& histogram = row["histogram"] = Json::array();
  for (const HistogramRow& one : timing.typical().histogram(kRegionHistogramRows)) {
    histogram.push_back(
        {{"from_ns", rounded(one.from_ns)}, {"to_ns", rounded(one.to_ns)}, {"count", one.count}});
  }
  Json set_apart = {{"count", timing.set_apart.count()},
                    {"switched", timing.switched},
                    {"migrated", timing.migrated},
                    {"interrupted", timing.interrupted()}};
  add_figures(set_apart, timing.set_apart, clock);
  row.update({{"undisturbed", timing.undisturbed.count()},
              {"set_apart", std::move(set_apart)},
              {"unfinished", timing.unfinished},
              {"unmatched", timing.unmatched},
              {"too_short", timing.is_too_short()},
              {"clock",
               {{"cycles_per_second", clock.cycles_per_second},
                {"step_ns", rounded(nanoseconds_in(clock.step, clock))},
                {"cost_ns", rounded(nanoseconds_in(clock.cost, clock))}}}});
  return row;
}

}  // namespace

void print_text(const Cells& cells, const RegionTimings& timings, std::ostream& out) {
  if (timings.empty()) {
    return print_paragraph(
        "No regions were recorded. Include callsift.h, and put CALLSIFT_BEGIN(\"name\") and "
        "CALLSIFT_END(\"name\") round the code to time.",
        out);
  }
  TextTable table{{{"Count"},
                   {"Median"},
                   {"Cycles"},
                   {"90%", ColumnKind::aside},
                   {"99%"},
                   {"Total"},
                   {"Region", ColumnKind::name}}};
  for (const RegionTiming& timing : timings) table.rows.push_back(row_of(timing));
  out << "Time for each pass, by region:\n";
  print_rows(std::move(table), cells.options, out);
  print_clock(std::ranges::max_element(timings, {}, &RegionTiming::count)->clock, out);
  for (const RegionTiming& timing : first_rows(timings, cells.options.limit)) {
    out << '\n' << emphasized(printable_name(timing.name) + ':', terminal_of(out));
    out << ' ' << counted(timing.count(), "pass") << '\n';
    print_histogram(timing, out);
    print_set_apart(timing, out);
    print_warnings(timing, out);
  }
}

void print_region_summary(const RegionTimings& timings, std::ostream& out) {
  if (timings.empty()) return;
  std::vector<std::string> parts;
  std::uint64_t unpaired = 0;
  for (const RegionTiming& timing : timings) {
    unpaired += timing.unfinished + timing.unmatched;
    if (timing.count() == 0 || parts.size() == kRegionsInSummary) continue;
    parts.push_back(fmt::format(
        "{} {} ({}{})", shorten(printable_name(timing.name), 40, Keep::start),
        nanoseconds_text(timing.typical().quantile_ns(0.5)), counted(timing.count(), "pass"),
        timing.is_too_short() ? ", too short for the clock" : ""));
  }
  std::string text = parts.empty() ? "No pass through a region was completed."
                                   : fmt::format("Median by region: {}", fmt::join(parts, ", "));
  if (!parts.empty()) {
    const std::size_t rest = timings.size() - parts.size();
    text += rest != 0 ? fmt::format(", and {} more.", count_text(rest)) : ".";
  }
  if (unpaired != 0) text += fmt::format(" {} had no partner.", counted(unpaired, "mark"));
  print_paragraph(text, out);
}

void add_json(const Cells& cells, const RegionTimings& timings, Json& document) {
  Json& rows = document["regions"] = Json::array();
  for (const RegionTiming& timing : first_rows(timings, cells.options.limit)) {
    rows.push_back(region_json(timing));
  }
}

}  // namespace callsift
