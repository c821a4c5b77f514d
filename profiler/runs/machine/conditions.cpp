#include "profiler/runs/machine/conditions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

constexpr double kShortestWatchS = 0.25;  // the kernel counts CPU time in hundredths of a second
constexpr double kBusyShare = 0.6;
constexpr double kCompetingShare = 0.15;  // enough to matter where no CPU is left idle
constexpr double kFullShare = 0.1;
constexpr double kNoticeableShare = 0.05;
constexpr double kLostShare = 0.01;
constexpr double kUnsampledShare = 0.25;
constexpr double kStartUpNs = 50e6;          // no timer covers the loading of a program
constexpr double kLeastOrphansCpuS = 0.005;  // more than it takes to start a process
constexpr double kFewSamples = 100;          // a share is then uncertain by up to 10 points
constexpr double kEnoughSamples = 400;       // and then by 5

constexpr std::string_view kDisturbed = "Timings may be off:";

std::vector<std::string> disturbances(const Conditions& seen) {
  std::vector<std::string> found;
  if (seen.elapsed_s >= kShortestWatchS) {
    if (seen.others_share >= kBusyShare ||
        (seen.others_share >= kCompetingShare && seen.idle_share < kFullShare)) {
      found.push_back(fmt::format("the machine was busy (other processes took {:.0f}% of the CPUs)",
                                  100 * seen.others_share));
    }
    if (seen.stolen_share >= kNoticeableShare) {
      found.push_back(fmt::format("{:.0f}% of the CPU time was stolen by the hypervisor",
                                  100 * seen.stolen_share));
    }
  }
  if (seen.throttled_s > kLostShare * seen.elapsed_s) {
    found.push_back(
        fmt::format("the cgroup's CPU limit throttled it for {:.2f} s", seen.throttled_s));
  }
  if (!seen.invariant_counter) found.emplace_back("the time-stamp counter is not invariant");
  return found;
}

struct SampleTotals {
  double samples = 0;
  double weight = 0;
  double lost_weight = 0;
  double unsampled_weight = 0;
  double truncated = 0;
};

SampleTotals cpu_totals(const Profile& profile) {
  SampleTotals totals;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running) continue;
    totals.weight += static_cast<double>(sample.weight);
    const std::string& label = profile.locations[profile.stacks[sample.stack].location].label;
    if (label == kUnsampledLabel) totals.unsampled_weight += static_cast<double>(sample.weight);
    if (label == kLostLabel) {
      totals.lost_weight += static_cast<double>(sample.weight);
      continue;
    }
    totals.samples += sample.count;
    if (sample.end > StackEnd::not_walked) totals.truncated += sample.count;
  }
  return totals;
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
  Notes notes;
  if (const std::vector<std::string> found = disturbances(conditions); !found.empty()) {
    notes.push_back(note_from_sentence(fmt::format("{} {}.", kDisturbed, fmt::join(found, "; "))));
  }
  if (conditions.slowed_by_counters) {
    notes.push_back(note_from_sentence(
        "The program switches so often that the counters slow it. To time it without them, leave "
        "out --counters, and keep a run to warm up."));
  }
  if (conditions.left_processes_running) {
    notes.push_back(note_from_sentence(
        "The program left processes running when it ended. What they did after that is not timed, "
        "and may have slowed the next run. Make it wait for them."));
  }
  if (conditions.orphans_cpu_s > 0) {
    notes.push_back(note_from_sentence(fmt::format(
        "Processes that the program did not wait for took up to {:.3f} s of CPU time in a run. "
        "User and system time leave that out.",
        conditions.orphans_cpu_s)));
  }
  return notes;
}

Notes judge_samples(const Profile& profile, bool can_sample_faster) {
  const SampleTotals totals = cpu_totals(profile);
  Notes notes;
  const double cpu_s = totals.weight / 1e9;
  // A program that waited, and was recorded for its waits, is not short of CPU samples.
  const bool about_waits =
      profile.run.switches && totals.weight < static_cast<double>(profile.run.duration_ns) / 2;
  if (totals.samples > 0 && totals.samples < kFewSamples && !about_waits) {
    const double rate = profile.run.frequency_hz > 0 ? profile.run.frequency_hz
                                                     : totals.samples / std::max(cpu_s, 1e-9);
    notes.push_back(note_from_sentence(
        fmt::format("{} ({:.0f}): a share may be off by {:.0f} points. Run for {:.3g} s of CPU "
                    "time{}.",
                    "Too few samples", totals.samples, 100 / std::sqrt(totals.samples),
                    kEnoughSamples / rate, can_sample_faster ? ", or raise -F" : "")));
  }
  if (totals.lost_weight > kLostShare * totals.weight) {
    notes.push_back(note_from_sentence(fmt::format(
        "Samples for {:.0f}% of the CPU time were lost, as the recorder fell behind. Lower -F, or "
        "leave the recorder a CPU.",
        100 * totals.lost_weight / totals.weight)));
  }
  // With no rate at all, the recorder has said why.
  if (profile.run.frequency_hz != 0 &&
      totals.unsampled_weight > std::max(kUnsampledShare * totals.weight, kStartUpNs)) {
    notes.push_back(note_from_sentence(fmt::format(
        "{:.0f}% of the CPU time was never sampled, and shows as [unsampled]. Such time goes into "
        "starting and ending processes, programs that cannot be entered, threads that block "
        "every signal, and work that always falls between the kernel's ticks.",
        100 * totals.unsampled_weight / totals.weight)));
  }
  if (totals.truncated > kNoticeableShare * totals.samples && totals.truncated > 1) {
    notes.push_back(note_from_sentence(fmt::format(
        "{:.0f}% of the stacks are truncated, so the totals of outer functions are too low.",
        100 * totals.truncated / totals.samples)));
  }
  return notes;
}

}  // namespace callsift
