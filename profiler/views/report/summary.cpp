// The few lines that `record` prints when the program has ended.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "model/excess.hpp"
#include "profiler/analysis/query/query.hpp"
#include "profiler/analysis/waits/wait_sites.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/views/report/answer/brief_notes.hpp"
#include "profiler/views/report/report.hpp"
#include "profiler/views/report/run_facts.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

constexpr std::size_t kTopFunctions = 10;
constexpr std::size_t kTopWaits = 5;
constexpr std::size_t kScreenLines = 23;  // and the shell's prompt
constexpr std::size_t kLinesRoundTable = 3;
constexpr std::size_t kLongestCall = 18;
constexpr std::size_t kFewestRows = 3;

void print_lack_of_samples(const Profile& profile, const Overview& overview, std::ostream& out) {
  // Without a rate, a note says why.
  if (overview.all.sampled.samples != 0 || profile.run.frequency_hz == 0) return;
  std::string text = "No samples: too little CPU time was seen. Give the program more work";
  print_paragraph(text.append(can_sample_faster(profile) ? ", or raise -F." : "."), out);
}

void print_between_gaps(TextTable table, std::ostream& out) {
  out << '\n';
  print_table(std::move(table), terminal_of(out), out);
  out << '\n';
}

void print_top_functions(const Profile& profile, const FunctionCosts& costs, std::ostream& out) {
  TextTable table =
      function_table({profile, {}, costs.whole}, first_rows(costs.functions, kTopFunctions));
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].kind != ColumnKind::aside) continue;
    for (Row& row : table.rows) row[column].clear();  // the sampling errors
  }
  print_between_gaps(std::move(table), out);
}

// The user's own functions, each with what it called in libraries.
void print_top_sites(const Cells& cells, const Metric& metric, std::size_t rows,
                     std::ostream& out) {
  const std::vector<OwnSite> sites = own_sites(cells.profile);
  const SiteCosts costs(sites, cells.profile, metric);
  const std::uint64_t whole = costs.whole().amount;
  TextTable table{{{metric == cpu_time() ? "CPU time" : "On path"},
                   {"%"},
                   {"Function", ColumnKind::name},
                   {"Line", ColumnKind::detail},
                   {"Mostly in", ColumnKind::detail}}};
  for (const auto& [site, cost, stack, object] : costs.leaders(rows)) {
    if (cost.amount * 200 < whole) break;
    table.rows.push_back({time_text(cost.amount), share_text(cost.amount, whole),
                          brief_name(cells, site.frame.function),
                          cells.place(site.frame.file, site.frame.line),
                          shorten(brief_name(cells, site.call), kLongestCall, Keep::end)});
  }
  print_between_gaps(std::move(table), out);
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
  print_between_gaps(std::move(table), out);
}

void print_facts(const Profile& profile, const Overview& overview, std::ostream& out) {
  print_sampling(profile.run, overview, out);
  print_lack_of_samples(profile, overview, out);
  print_waiting(profile.run, overview, out);
  print_region_summary(region_timings(profile), out);
  print_completeness(profile.run, stack_completeness(profile, wall_time()), out);
}

template <typename Print>
std::size_t lines_of(const Print& print) {
  std::ostringstream trial;
  print(trial);
  return lines_on_screen(trial.str());
}

}  // namespace

void print_summary(Profile profile, const ViewOptions& options,
                   std::vector<std::string> more_commands, std::ostream& out) {
  profile = narrow(std::move(profile), {.wants_path = true});
  const Cells cells{profile, options};
  const Overview overview = overview_of(profile);
  const Findings findings = findings_of(profile, true);
  const std::string answer = findings_text(cells, findings);
  const std::string next = next_command(cells, findings);
  std::erase(more_commands, next);
  if (!next.empty()) more_commands.insert(more_commands.begin(), next);
  const std::string commands = fmt::format("Next: {}\n", fmt::join(more_commands, "\n      "));

  if (!answer.empty()) print_paragraph(answer, out);
  if (options.verbose) {
    if (overview.all.sampled.samples != 0)
      print_top_functions(profile, function_costs(profile, cpu_time()), out);
    if (profile.run.switches) print_top_waits(profile, wait_sites(profile), out);
    print_facts(profile, overview, out);
    print_notes(profile.notes, out);
    out << commands;
    return;
  }
  const auto facts = [&](std::ostream& to) { print_facts(profile, overview, to); };
  const std::size_t room = excess(kScreenLines, lines_on_screen(answer) + lines_of(facts) +
                                                    lines_on_screen(commands) + kLinesRoundTable);
  const auto notes = [&](std::ostream& to) {
    print_brief_notes(profile.notes, excess(room, kFewestRows), to);
  };
  if (profile.history.has_path || overview.all.sampled.samples != 0) {
    print_top_sites(cells, profile.history.has_path ? critical_time() : cpu_time(),
                    std::clamp<std::size_t>(excess(room, lines_of(notes)), 1, kTopFunctions), out);
  }
  facts(out);
  notes(out);
  out << commands;
}

}  // namespace callsift
