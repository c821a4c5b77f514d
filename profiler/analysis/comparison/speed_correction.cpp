#include "profiler/analysis/comparison/speed_correction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "model/costs.hpp"

namespace callsift {
namespace {

constexpr double kLeastRange = 1.1;  // the probe itself is not much steadier
constexpr double kUnlikeThreads = 1.25;
// A program's sensitivity is the slope of the logarithm of its time against that of the probe's.
constexpr double kSensitivityDoubt = 0.25;
constexpr double kLeastSensitivityDoubt = 0.15;
constexpr double kMostSensitivity = 1.5;
constexpr double kUnexplainedVariation = 0.05;

struct Point {
  double slowness = 0;  // the logarithm of the probe's time
  double cpu = 0;
  double busy_cpus = 0;
  double breadth = 0;
};

/// The share of the time outside tight loops. Code that is spread out slows as the probe does. A
/// tight loop may not slow at all: it may wait on one chain of results, on memory or on a clock.
double breadth_of(const Profile& profile, const std::vector<StackCost>& costs, double cpu) {
  constexpr double kHotShare = 0.1;
  constexpr std::uint64_t kHotSamples = 3;
  constexpr std::uint64_t kLoopBytes = 128;
  std::map<std::pair<ModuleId, std::uint64_t>, Cost> places;
  for (const StackCost& entry : costs) {
    const Location& location = profile.locations[profile.stacks[entry.stack].location];
    places[{location.module, location.address / kLoopBytes}] += entry.cost;
  }
  double breadth = 1;
  for (const auto& [place, cost] : places) {
    const double share = static_cast<double>(cost.amount) / cpu;
    if (share >= kHotShare && cost.samples >= kHotSamples) breadth -= share;
  }
  return breadth;
}

Point point_of(const Profile& profile) {
  const std::vector<StackCost> costs = stack_costs(profile, cpu_time());
  Point point{std::log(profile.run.probe_cycles), 1};
  for (const StackCost& entry : costs) point.cpu += static_cast<double>(entry.cost.amount);
  for (const Thread& thread : profile.threads) {
    point.busy_cpus += static_cast<double>(thread.running_ns) /
                       static_cast<double>(std::max<std::uint64_t>(profile.run.duration_ns, 1));
  }
  point.breadth = breadth_of(profile, costs, point.cpu);
  return point;
}

double mean_of(std::span<const Point> points, double Point::*field) {
  double sum = 0;
  for (const Point& point : points) sum += point.*field;
  return sum / static_cast<double>(points.size());
}

struct Sensitivity {
  double value = 0;
  double doubt = 0;
};

/// What its breadth suggests, overruled as far as the runs within each side show otherwise.
Sensitivity sensitivity_of(const std::array<std::span<const Point>, 2>& sides, double breadth) {
  double weight = std::pow(kSensitivityDoubt, -2);
  double sum = weight * breadth;
  for (const std::span<const Point> side : sides) {
    const double usual = mean_of(side, &Point::slowness);
    for (const Point& point : side) {
      const double step = (point.slowness - usual) / kUnexplainedVariation;
      weight += step * step;
      sum += step * std::log(point.cpu) / kUnexplainedVariation;
    }
  }
  return {std::clamp(sum / weight, 0.0, kMostSensitivity),
          std::max(1 / std::sqrt(weight), kLeastSensitivityDoubt)};
}

}  // namespace

std::optional<SpeedCorrection> speed_correction(std::span<const Profile> before,
                                                std::span<const Profile> after) {
  std::vector<Point> points;
  for (const std::span<const Profile> side : {before, after}) {
    for (const Profile& profile : side) {
      const Run& run = profile.run;
      if (run.probe_cycles == 0 || !run.machine ||
          run.machine->processor != before.front().run.machine->processor) {
        return std::nullopt;
      }
      points.push_back(point_of(profile));
    }
  }
  const std::array sides = {std::span<const Point>(points).first(before.size()),
                            std::span<const Point>(points).last(after.size())};
  const auto [fastest, slowest] = std::ranges::minmax(points, {}, &Point::slowness);
  // A program's own threads slow each other where they share a core, and that is its own doing.
  const auto [fewer, more] = std::minmax({std::max(mean_of(sides[0], &Point::busy_cpus), 1.0),
                                          std::max(mean_of(sides[1], &Point::busy_cpus), 1.0)});
  SpeedCorrection correction{.range = std::exp(slowest.slowness - fastest.slowness)};
  if (correction.range < kLeastRange || more > kUnlikeThreads * fewer) return std::nullopt;

  const Sensitivity sensitivity = sensitivity_of(sides, mean_of(points, &Point::breadth));
  correction.doubt = sensitivity.doubt * std::abs(mean_of(sides[1], &Point::slowness) -
                                                  mean_of(sides[0], &Point::slowness));
  const auto speed_of = [&](const Point& point) {
    return std::exp(-sensitivity.value * point.slowness);
  };
  double old_work = 0;
  for (const Point& point : sides[0]) old_work += point.cpu * speed_of(point);
  const double old_cpu = mean_of(sides[0], &Point::cpu) * static_cast<double>(before.size());
  for (const Point& point : points) {
    const double factor = speed_of(point) * old_cpu / old_work;
    correction.cpu_factors.push_back(factor);
    correction.wall_factors.push_back(std::lerp(1, factor, std::min(point.busy_cpus, 1.0)));
  }
  return correction;
}

}  // namespace callsift
