#include "profiler/cli/report_threads.hpp"

#include "profiler/analysis/thread_lives.hpp"
#include "profiler/cli/wording.hpp"

namespace callsift {

TextTable threads_view(const Profile& profile, const ReportOptions& options) {
  TextTable table{{{"Thread", ColumnKind::name},
                   {"TID"},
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
  for (const ThreadLife& life : thread_lives(profile, options.metric)) {
    const Thread& thread = profile.threads[life.thread];
    table.rows.push_back({thread.name, std::to_string(thread.tid), time_text(life.lifetime),
                          time_text(life.running), if_recorded(time_text(life.blocked)),
                          if_recorded(time_text(life.runnable)),
                          if_recorded(count_text(life.voluntary_switches)),
                          if_recorded(count_text(life.involuntary_switches)),
                          profile.processes[thread.process].name});
  }
  return table;
}

}  // namespace callsift
