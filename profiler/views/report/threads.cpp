// The view of each thread's life.

#include "model/identities.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {

void print_text(const Cells& cells, const ThreadLives& lives, std::ostream& out) {
  const Profile& profile = cells.profile;
  const ViewOptions& options = cells.options;
  const bool shows_cost = options.focused || !is_in_lives(options.metric);
  TextTable table{{{"Thread", ColumnKind::name},
                   {"TID"},
                   {options.focused ? "In focus" : options.metric.title},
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
  for (const ThreadLife& life : lives) {
    const Thread& thread = profile.threads[life.thread];
    table.rows.push_back(
        {thread.name, tids.labels[life.thread], shows_cost ? cells.amount(life.sampled.amount) : "",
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

void add_json(const Cells& cells, const ThreadLives& lives, Json& document) {
  const Profile& profile = cells.profile;
  const auto if_recorded = [&](std::uint64_t value) {
    return profile.run.switches ? Json(value) : Json();
  };
  document["unit"] = wall_time().unit.word;
  document["cost_unit"] = cells.options.metric.unit.word;
  Json& rows = document["threads"] = Json::array();
  for (const ThreadLife& life : first_rows(lives, cells.options.limit)) {
    const Thread& thread = profile.threads[life.thread];
    const Process& process = profile.processes[thread.process];
    rows.push_back({{"name", thread.name},
                    {"tid", thread.tid},
                    {"process", process.name},
                    {"pid", process.pid},
                    {"rank", or_null(process.rank)},
                    {"start", to_microseconds(thread.start_ns)},
                    {"lifetime", life.lifetime},
                    {"running", life.running},
                    {"blocked", if_recorded(life.blocked)},
                    {"runnable", if_recorded(life.runnable)},
                    {"voluntary_switches", if_recorded(life.voluntary_switches)},
                    {"involuntary_switches", if_recorded(life.involuntary_switches)},
                    {"cost", life.sampled.amount},
                    {"samples", life.sampled.samples}});
  }
}

}  // namespace callsift
