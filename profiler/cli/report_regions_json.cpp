#include <cmath>
#include <nlohmann/json.hpp>

#include "profiler/analysis/regions/region_timings.hpp"
#include "profiler/views/output/json_document.hpp"
#include "profiler/views/report/regions.hpp"

namespace callsift {
namespace {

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

void print_regions_json(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  Json document = start_document(profile, options.metric);
  Json& rows = document["regions"] = Json::array();
  for (const RegionTiming& timing : region_timings(profile)) {
    if (rows.size() < options.limit) rows.push_back(region_json(timing));
  }
  print_document(document, out);
}

}  // namespace callsift
