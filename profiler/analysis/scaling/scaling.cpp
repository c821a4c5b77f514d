#include "profiler/analysis/scaling/scaling.hpp"

#include <algorithm>

namespace callsift {
namespace {

constexpr double kGoodEfficiency = 0.9;
constexpr double kLeastListedShare = 0.005;  // of the wall time

/// The mean of the middle half of the runs. Unlike medians, its parts add up.
ThreadBudget typical_run(std::vector<ThreadBudget> runs) {
  std::ranges::sort(runs, {}, &ThreadBudget::wall_s);
  const std::size_t dropped = (runs.size() + 1) / 4;
  const std::span middle = std::span(runs).subspan(dropped, runs.size() - 2 * dropped);
  const double weight = 1 / static_cast<double>(middle.size());
  ThreadBudget mean;
  for (const ThreadBudget& run : middle) {
    mean.threads_seen = std::max(mean.threads_seen, run.threads_seen);
    mean.whole.add(run.whole, weight);
    for (const auto& [function, split] : run.functions) mean.functions[function].add(split, weight);
  }
  return mean;
}

Estimate times(Estimate estimate, double factor) {
  estimate.value *= factor;
  if (auto& range = estimate.interval) range = Interval{range->low * factor, range->high * factor};
  return estimate;
}

std::vector<FunctionLoss> function_losses(const ThreadBudget& first, const ThreadBudget& last,
                                          const ScalePoint& point) {
  std::vector<FunctionLoss> losses;
  for (const auto& [function, split] : last.functions) {
    FunctionLoss loss{function};
    loss.lost.add(split, 1.0 / point.threads);
    if (const auto before = first.functions.find(function); before != first.functions.end()) {
      loss.lost.add(before->second, -1.0 / point.threads);
    }
    if (loss.lost.total() >= kLeastListedShare * point.wall_s.value) losses.push_back(loss);
  }
  std::ranges::stable_sort(losses, std::greater(),
                           [](const FunctionLoss& loss) { return loss.lost.total(); });
  return losses;
}

}  // namespace

Scaling scaling_of(const std::vector<unsigned>& threads,
                   const std::vector<std::vector<ThreadBudget>>& runs) {
  Scaling scaling;
  const std::vector<double> first_s = each(runs.at(0), &ThreadBudget::wall_s);
  const ThreadBudget first = typical_run(runs.at(0));
  ThreadBudget typical;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    typical = typical_run(runs.at(i));
    ScalePoint point{threads[i], typical.threads_seen, each(runs[i], &ThreadBudget::wall_s)};
    point.wall_s = median_of(point.times_s);
    point.speed_up = i == 0 ? Estimate{1, Interval{1, 1}} : paired_ratio(first_s, point.times_s);
    point.efficiency = times(point.speed_up, static_cast<double>(threads[0]) / threads[i]);
    point.lost.add(typical.whole, 1.0 / threads[i]);
    point.lost.add(first.whole, -1.0 / threads[i]);
    scaling.points.push_back(std::move(point));
  }
  const ScalePoint& last = scaling.points.back();
  scaling.functions = function_losses(first, typical, last);
  if (last.efficiency.value < kGoodEfficiency) {
    scaling.cause = &*std::ranges::max_element(
        kLossCauses, {}, [&](const LossCause& cause) { return last.lost.*cause.part; });
  }
  double most_s = kLeastListedShare * last.wall_s.value;
  for (const LossCause& cause : kLossCauses) {
    if (cause.part == &TimeSplit::cpu_wait || last.lost.*cause.part <= most_s) continue;
    most_s = last.lost.*cause.part;
    scaling.own_cause = &cause;
  }
  return scaling;
}

}  // namespace callsift
