// Times repeated runs of a program, alone or against another command.
#include "profiler/runs/experiments/experiments.hpp"
#include "profiler/runs/measurement_verdict.hpp"

namespace callsift {
namespace {

std::vector<Measurement> wall_times(const std::vector<RunUsage>& runs) {
  std::vector<Measurement> times;
  times.reserve(runs.size());
  for (const RunUsage& run : runs) times.push_back({run.wall_s * 1e6});
  return times;
}

}  // namespace

void time_runs(StatResult& result, RunRequest request, const std::vector<std::string>& against,
               Rounds::Announce announce) {
  const std::string program = locate_program(request.command.front());
  std::vector<std::string_view> counters;
  counters.reserve(request.counters.size());
  for (const auto& counter : request.counters) counters.push_back(counter.word);
  std::vector<Variant> variants = {{"", request}};
  request.command = against;
  if (!against.empty()) variants.push_back({"the --against command", request});

  const Series series = run_series(result.plan, variants, HeldSignals(), std::move(announce));
  for (std::size_t i = 0; i < variants.size(); ++i) {
    result.commands.push_back({variants[i].request.command, run_figures(series.runs[i], counters),
                               explain_slow_runs(series.runs[i], result.plan.warmup > 0)});
  }
  if (variants.size() > 1) {
    result.ratio = paired_ratio(each(series.runs[0], &RunUsage::wall_s),
                                each(series.runs[1], &RunUsage::wall_s));
  }
  result.notes = judge_runs(series.conditions, program);
  if (!result.gate.is_on) {
    result.notes = series_notes(result.plan, result.notes);
  } else {
    result.wall = judge_whole(wall_times(series.runs[1]), wall_times(series.runs[0]),
                              {.paired = true}, result.gate.threshold);
  }
}

}  // namespace callsift
