#include "profiler/runs/measurement_verdict.hpp"

#include <algorithm>

#include "model/notes/make_note.hpp"
#include "profiler/analysis/ranks/launchers.hpp"
#include "profiler/binaries/build_notes.hpp"
#include "profiler/recorder/sources/agent/clocks/kernel_trials.hpp"
#include "profiler/runs/machine/emulators.hpp"
#include "profiler/runs/machine/machine_watch.hpp"
#include "profiler/runs/statistics/sample_verdict.hpp"

namespace callsift {
namespace {

Notes judge_recording(const Profile& profile, Conditions conditions,
                      const symbolizer::Options& options) {
  if (conditions.emulator.empty()) conditions.emulator = emulator_in(profile);
  Notes notes = judge_conditions(conditions);
  if (const auto note = launcher_note(profile)) notes.push_back(*note);
  if (!conditions.emulator.empty()) return notes;  // the samples are of the emulator's own code
  std::ranges::move(judge_samples(profile, can_sample_faster(profile)), std::back_inserter(notes));
  if (const auto note = unoptimised_code_note(profile, options)) notes.push_back(*note);
  return notes;
}

}  // namespace

bool can_sample_faster(const Profile& profile) {
  constexpr std::uint32_t kHighestHz = 10'000;
  const auto limits_rate = [](const Note& note) {
    return is_of(note, "tick_only") || is_of(note, "thinned");
  };
  return profile.run.frequency_hz < kHighestHz && kernel_trials().perf_clock.refusal.empty() &&
         std::ranges::none_of(profile.notes, limits_rate);
}

Judge judge_from_now(const CpuList& cpus, const symbolizer::Options& options,
                     const std::vector<pid_t>& running) {
  MachineWatch watch(cpus);
  for (const pid_t pid : running) watch.leave_out_past_of(pid);
  return [watch, options](const Profile& profile) {
    return judge_recording(profile, watch.conditions(profile), options);
  };
}

Notes judge_runs(const Conditions& conditions, const std::string& program) {
  Notes notes = judge_conditions(conditions);
  if (!conditions.emulator.empty()) return notes;
  if (const auto note = unoptimised_program_note(program)) notes.push_back(*note);
  return notes;
}

Notes judge_recordings(const Conditions& conditions, const Notes& notes) {
  Notes all = judge_conditions(conditions);
  std::ranges::remove_copy(notes, std::back_inserter(all), NoteTopic::conditions, topic_of);
  return all;
}

}  // namespace callsift
