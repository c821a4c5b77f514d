// The few lines that `record` prints when the program has ended.

#include "profiler/analysis/waits/wait_sites.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/views/report/report.hpp"
#include "profiler/views/report/run_facts.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

constexpr std::size_t kTopFunctions = 10;
constexpr std::size_t kTopWaits = 5;

void print_top_functions(const Profile& profile, const FunctionCosts& costs, std::ostream& out) {
  if (costs.whole.samples == 0) {
    if (profile.run.frequency_hz == 0) return;  // a note says why
    std::string text = "No samples: too little CPU time was seen. Give the program more work";
    print_paragraph(text.append(can_sample_faster(profile) ? ", or raise -F." : "."), out);
    return;
  }
  TextTable table =
      function_table({profile, {}, costs.whole}, first_rows(costs.functions, kTopFunctions));
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].kind != ColumnKind::aside) continue;
    for (Row& row : table.rows) row[column].clear();  // the sampling errors
  }
  out << '\n';
  print_table(std::move(table), terminal_of(out), out);
  out << '\n';
}

void print_top_waits(const Profile& profile, const std::vector<WaitSite>& sites,
                     std::ostream& out) {
  if (sites.empty()) return;
  std::uint64_t whole = 0;
  for (const WaitSite& site : sites) whole += site.microseconds;

  TextTable table{
      {{"Blocked"}, {"%"}, {"Function", ColumnKind::name}, {"Waiting in", ColumnKind::name}}};
  for (const WaitSite& site : first_rows(sites, kTopWaits)) {
    table.rows.push_back({time_text(site.microseconds), share_text(site.microseconds, whole),
                          profile.functions[site.function].name,
                          site.call == kNone ? "" : profile.functions[site.call].name});
  }
  out << '\n';
  print_table(std::move(table), terminal_of(out), out);
  out << '\n';
}

}  // namespace

void print_summary(const Profile& profile, std::ostream& out) {
  const Overview overview = overview_of(profile);
  print_sampling(profile.run, overview, out);
  print_top_functions(profile, function_costs(profile, cpu_time()), out);
  print_waiting(profile.run, overview, out);
  if (profile.run.switches) print_top_waits(profile, wait_sites(profile), out);
  print_region_summary(region_timings(profile), out);
  print_completeness(profile.run, stack_completeness(profile, wall_time()), out);
  print_notes(profile.notes, out);
}

}  // namespace callsift
