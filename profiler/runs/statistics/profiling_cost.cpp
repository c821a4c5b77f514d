#include "profiler/runs/statistics/profiling_cost.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace callsift {
namespace {

enum ModeIndex : std::size_t { kBare, kSamples, kStacks, kSwitches, kBoth };

constexpr double kSlight = 1.05;
constexpr double kVague = 1.1;      // an interval that reaches further rules out little
constexpr double kStartUpS = 0.02;  // entering a program may take this long, whatever its length

double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void add_effort(const std::vector<RecordingEffort>& efforts, ModeCost& mode) {
  const std::vector<double> samples = each(efforts, &RecordingEffort::samples);
  const std::vector<double> handler_s = each(efforts, &RecordingEffort::handler_s);
  mode.effort = {quantile(samples, 0.5), quantile(handler_s, 0.5),
                 quantile(each(efforts, &RecordingEffort::recorder_s), 0.5)};
  if (sum(samples) > 0) mode.handler_s_per_sample = sum(handler_s) / sum(samples);
}

/// Which of the three steps from `bare` to `both` surely costs most, and the way round it.
std::string advice_on(const ProfilingCost& cost) {
  const std::array<std::pair<Estimate, std::string_view>, 3> steps = {{
      {cost.modes[kSamples].ratio, " Sampling itself costs most: lower -F."},
      {cost.stacks_ratio, " Stacks cost most: lower -F, or record with --no-stacks."},
      {cost.switches_ratio,
       " Switches cost most: leave --switches off, or record with it once and see where they come "
       "from with `callsift report --metric switches`."},
  }};
  const auto& [ratio, advice] =
      *std::ranges::max_element(steps, {}, [](const auto& step) { return step.first.value; });
  return ratio.surely_above(1) ? std::string(advice) : "";
}

std::string verdict_on(const ProfilingCost& cost) {
  const ModeCost* worst = nullptr;
  double highest = 1;
  for (const ModeCost& mode : std::span(cost.modes).subspan(kSamples)) {
    if (!mode.ratio.interval) return "None: there were too few runs to tell a cost from noise.";
    highest = std::max(highest, mode.ratio.interval->high);
    if (mode.ratio.surely_above(1) && (!worst || mode.ratio.value > worst->ratio.value)) {
      worst = &mode;
    }
  }
  if (!worst) {
    return fmt::format(
        "The cost of profiling is within noise in every mode, and at most {:.1f}%.{}",
        100 * (highest - 1), highest > kVague ? " More --runs would narrow that." : "");
  }
  const double ratio = worst->ratio.value;
  const double added_s = (ratio - 1) * cost.modes[kBare].wall_s.value;
  if (ratio < kSlight) {
    return fmt::format("Profiling costs this program little: {:.1f}%, in mode {}.",
                       100 * (ratio - 1), worst->name);
  }
  return fmt::format("Profiling slows this program, to {:.2f}x in mode {}.{}", ratio, worst->name,
                     added_s < kStartUpS
                         ? fmt::format(" That is only {:.1f} ms, much of which may be the fixed "
                                       "cost of starting: try a longer run.",
                                       1000 * added_s)
                         : advice_on(cost));
}

}  // namespace

RecordingEffort effort_of(const Profile& profile) {
  RecordingEffort effort{.handler_s = static_cast<double>(profile.run.cost.handler_ns) / 1e9,
                         .recorder_s = static_cast<double>(profile.run.cost.recorder_ns) / 1e9};
  for (const Sample& sample : profile.samples) {
    if (sample.state == State::running) effort.samples += sample.count;
  }
  return effort;
}

ProfilingCost profiling_cost(const std::vector<std::vector<RunUsage>>& runs,
                             const std::vector<std::vector<RecordingEffort>>& efforts) {
  ProfilingCost cost;
  const std::vector<double> bare_s = each(runs.at(kBare), &RunUsage::wall_s);
  for (std::size_t i = 0; i < kProfilingModes.size(); ++i) {
    const std::vector<double> times_s = each(runs.at(i), &RunUsage::wall_s);
    ModeCost mode{kProfilingModes[i].name, median_of(times_s), paired_ratio(times_s, bare_s),
                  times_s};
    if (kProfilingModes[i].recorded) {
      add_effort(efforts.at(i), mode);
    } else {
      mode.ratio = {1, Interval{1, 1}};  // however few the runs
    }
    cost.modes.push_back(std::move(mode));
  }
  cost.stacks_ratio = paired_ratio(cost.modes[kStacks].times_s, cost.modes[kSamples].times_s);
  cost.switches_ratio = paired_ratio(cost.modes[kBoth].times_s, cost.modes[kStacks].times_s);
  cost.voluntary_switches_per_s =
      paired_ratio(each(runs[kBare], &RunUsage::voluntary_switches), bare_s).value;
  cost.involuntary_switches_per_s =
      paired_ratio(each(runs[kBare], &RunUsage::involuntary_switches), bare_s).value;
  cost.verdict = verdict_on(cost);
  return cost;
}

}  // namespace callsift
