#include "profiler/views/report/threads.hpp"

#include <ostream>

#include "model/identities.hpp"
#include "model/text/quantities.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"
#include "profiler/views/report/cells.hpp"

namespace callsift {

std::vector<Cost> thread_costs(const Profile& profile, Metric metric) {
  std::vector<Cost> costs(profile.threads.size());
  for (const StackCost& entry : stack_costs(profile, metric)) costs[entry.thread] += entry.cost;
  return costs;
}

void print_threads(const Profile& profile, const ReportOptions& options, std::ostream& out) {
  const std::vector<Cost> costs = thread_costs(profile, options.metric);
  TextTable table{{{"Thread", ColumnKind::name},
                   {"TID"},
                   {"In focus"},
                   {"Life"},
                   {"Running"},
                   {"Blocked"},
                   {"Runnable"},
                   {"Vol."},
                   {"Invol."},
                   {"Process", ColumnKind::detail}}};
  // A column of empty cells is left out.
  const auto if_recorded = [&](const std::string& cell) {
    return profile.run.switches ? cell : std::string();
  };
  const Identities tids = thread_identities(profile);
  for (const ThreadLife& life : thread_lives(profile, options.metric)) {
    const Thread& thread = profile.threads[life.thread];
    table.rows.push_back(
        {thread.name, tids.labels[life.thread],
         options.focused ? amount_text(costs[life.thread].amount, options.metric) : "",
         time_text(life.lifetime), time_text(life.running), if_recorded(time_text(life.blocked)),
         if_recorded(time_text(life.runnable)), if_recorded(count_text(life.voluntary_switches)),
         if_recorded(count_text(life.involuntary_switches)),
         profile.processes[thread.process].name});
  }
  out << "Life by thread:\n";
  print_rows(std::move(table), options, out);
  if (!profile.run.switches) {
    print_paragraph("Record with --switches for blocked and runnable time, and for switches.", out);
  }
}

}  // namespace callsift
