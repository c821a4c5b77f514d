#include "profiler/runs/statistics/sample_verdict.hpp"

#include <cmath>

#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

constexpr double kTruncatedShare = 0.05;
constexpr double kLostShare = 0.01;
constexpr double kUnsampledShare = 0.25;
constexpr double kStartUpNs = 50e6;     // no timer covers the loading of a program
constexpr double kFewSamples = 100;     // a share is then uncertain by up to 10 points
constexpr double kEnoughSamples = 400;  // and then by 5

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
    notes.push_back(make_note("few_samples", totals.samples, 100 / std::sqrt(totals.samples),
                              kEnoughSamples / rate, note_if(can_sample_faster, "or_raise_rate")));
  }
  if (totals.lost_weight > kLostShare * totals.weight) {
    notes.push_back(make_note("lost_samples", 100 * totals.lost_weight / totals.weight));
  }
  // With no rate at all, the recorder has said why.
  if (profile.run.frequency_hz != 0 &&
      totals.unsampled_weight > std::max(kUnsampledShare * totals.weight, kStartUpNs)) {
    notes.push_back(make_note("unsampled_time", 100 * totals.unsampled_weight / totals.weight));
  }
  if (totals.truncated > kTruncatedShare * totals.samples && totals.truncated > 1) {
    notes.push_back(make_note("truncated_stacks", 100 * totals.truncated / totals.samples));
  }
  return notes;
}

}  // namespace callsift
