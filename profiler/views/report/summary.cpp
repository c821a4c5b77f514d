#include "profiler/views/report/summary.hpp"

#include <algorithm>
#include <ostream>

#include "model/text/quantities.hpp"
#include "profiler/analysis/waits/wait_sites.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/views/output/text_table.hpp"
#include "profiler/views/report/functions.hpp"
#include "profiler/views/report/regions.hpp"
#include "profiler/views/report/run_facts.hpp"

namespace callsift {
namespace {

constexpr std::size_t kTopFunctions = 10;
constexpr std::size_t kTopWaits = 5;

void print_top_functions(const Profile& profile, std::ostream& out) {
  FunctionCosts costs = function_costs(profile, Metric::cpu);
  if (costs.whole.samples == 0) {
    if (profile.run.frequency_hz == 0) return;  // a note says why
    std::string text = "No samples: too little CPU time was seen. Give the program more work";
    print_paragraph(text.append(can_sample_faster(profile) ? ", or raise -F." : "."), out);
    return;
  }
  costs.functions.resize(std::min(costs.functions.size(), kTopFunctions));
  out << '\n';
  print_table(function_table(profile, costs, Metric::cpu), terminal_of(out), out);
  out << '\n';
}

void print_top_waits(const Profile& profile, std::ostream& out) {
  std::vector<WaitSite> sites = wait_sites(profile);
  if (sites.empty()) return;
  std::uint64_t whole = 0;
  for (const WaitSite& site : sites) whole += site.microseconds;
  sites.resize(std::min(sites.size(), kTopWaits));
  TextTable table{
      {{"Blocked"}, {"%"}, {"Function", ColumnKind::name}, {"Waiting in", ColumnKind::name}}};
  for (const WaitSite& site : sites) {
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
  print_sampling(profile, out);
  print_top_functions(profile, out);
  print_waiting(profile, out);
  if (profile.run.switches) print_top_waits(profile, out);
  print_region_summary(profile, out);
  print_completeness(profile, Metric::wall, out);
  print_notes(profile, out);
}

}  // namespace callsift
