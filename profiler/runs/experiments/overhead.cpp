// Runs a program bare and in each way of recording, and compares the times.
#include "profiler/runs/experiments/experiments.hpp"
#include "profiler/runs/measurement_verdict.hpp"
#include "profiler/runs/recording_child.hpp"

namespace callsift {

void measure_overhead(OverheadResult& result, const std::vector<std::string>& record_flags,
                      Rounds::Announce announce) {
  const HeldSignals signals;
  const RecordingChild recorder(signals);
  std::vector<std::vector<RecordingEffort>> efforts(kProfilingModes.size());
  Notes recording_notes;
  std::vector<Variant> variants;
  for (const ProfilingMode& mode : kProfilingModes) {
    Variant& variant = variants.emplace_back(Variant{"mode " + std::string(mode.name)});
    if (!mode.recorded) {
      variant.request = {.command = result.command, .cpus = result.plan.cpus};
      // A recording's duration starts before the fork.
      variant.inspect = [](RunOutcome& outcome, bool) { outcome.usage.wall_s += outcome.fork_s; };
      continue;
    }
    std::vector<std::string> flags = record_flags;
    flags.emplace_back(mode.stacks ? "--stacks" : "--no-stacks");
    flags.emplace_back(mode.switches ? "--switches" : "--no-switches");
    variant.request.command = recorder.command(flags, result.command);
    variant.inspect = [&, index = variants.size() - 1](RunOutcome& outcome, bool timed) {
      const Profile profile = recorder.take_recording(outcome, SampleDetail::merged);
      if (timed) efforts[index].push_back(effort_of(profile));
      result.frequency_hz = profile.run.frequency_hz;
      if (profile.run.stacks && profile.run.switches) recording_notes = profile.notes;
    };
  }
  const Series series = run_series(result.plan, variants, signals, std::move(announce));
  result.cost = profiling_cost(series.runs, efforts);
  result.notes = series_notes(result.plan, judge_recordings(series.conditions, recording_notes));
}

}  // namespace callsift
