#include "profiler/runs/machine/conditions.hpp"

#include <algorithm>

#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

constexpr double kShortestWatchS = 0.25;  // the kernel counts CPU time in hundredths of a second
constexpr double kBusyShare = 0.6;
constexpr double kCompetingShare = 0.15;  // enough to matter where no CPU is left idle
constexpr double kFullShare = 0.1;
constexpr double kNoticeableShare = 0.05;
constexpr double kThrottledShare = 0.01;
constexpr double kLeastOrphansCpuS = 0.005;  // more than it takes to start a process

Note disturbances(const Conditions& seen) {
  const bool is_long = seen.elapsed_s >= kShortestWatchS;
  const bool is_busy = seen.others_share >= kBusyShare ||
                       (seen.others_share >= kCompetingShare && seen.idle_share < kFullShare);
  return make_note(
      "disturbed", note_if(is_long && is_busy, "busy", 100 * seen.others_share),
      note_if(is_long && seen.stolen_share >= kNoticeableShare, "stolen_time",
              100 * seen.stolen_share),
      note_if(seen.throttled_s > kThrottledShare * seen.elapsed_s, "cpu_limited", seen.throttled_s),
      note_if(!seen.invariant_counter, "variable_counter"));
}

}  // namespace

void add_run(const RunUsage& run, Conditions& conditions) {
  conditions.slowed_by_counters |= run.was_counted && run.switches_too_often_to_count();
  conditions.left_processes_running |= run.left_processes_running;
  if (run.orphans_cpu_s > std::max(kLeastOrphansCpuS, kNoticeableShare * run.cpu_s())) {
    conditions.orphans_cpu_s = std::max(conditions.orphans_cpu_s, run.orphans_cpu_s);
  }
}

Notes judge_conditions(const Conditions& conditions) {
  // Beside an emulator, nothing else matters. Until its `exec`, a child shows callsift's own.
  if (!conditions.emulator.empty() && conditions.emulator != conditions.own_emulator) {
    return {make_note("emulated", conditions.emulator)};
  }
  if (!conditions.own_emulator.empty()) {
    return {make_note("callsift_emulated", conditions.own_emulator)};
  }
  Notes notes = {disturbances(conditions)};
  if (notes.front().more.empty()) notes.clear();
  if (conditions.slowed_by_counters) notes.push_back(make_note("slowed_by_counters"));
  if (conditions.left_processes_running) notes.push_back(make_note("left_processes"));
  if (conditions.orphans_cpu_s > 0) {
    notes.push_back(make_note("orphans_time", conditions.orphans_cpu_s));
  }
  return notes;
}

}  // namespace callsift
