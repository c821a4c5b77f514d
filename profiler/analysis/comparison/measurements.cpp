#include "profiler/analysis/comparison/measurements.hpp"

#include <algorithm>

#include "model/sample_variance.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/costs/function_costs.hpp"

namespace callsift {
namespace {

/// What a sample would weigh, for a cost that has none behind it.
double usual_weight(const Profile& profile, const Metric& metric) {
  const bool is_time = metric.is_time() || metric.word.ends_with("Us");  // as our exports have it
  return is_time && profile.run.frequency_hz > 0 ? 1e6 / profile.run.frequency_hz : 1;
}

/// The sum of squared weights, by stack. Samples differ in weight: kernel time comes in ticks
/// where user time may come in much finer ones, and so do waits.
std::vector<double> self_variances(const Profile& profile, const Metric& metric) {
  const double usual = usual_weight(profile, metric);
  std::vector<double> variances(profile.stacks.size());
  for (const Sample& sample : profile.samples) {
    if (!metric.adds(sample)) continue;
    const auto unit = static_cast<double>(metric.unit.weight);
    variances[sample.stack] += sample.count == 0 ? static_cast<double>(sample.weight) / unit * usual
                                                 : variance_of(sample) / unit / unit;
  }
  return variances;
}

struct Variances {
  std::vector<double> self;  // by FunctionId
  std::vector<double> total;
  double whole = 0;
};

Variances function_variances(const Profile& profile, const Metric& metric) {
  Variances found{std::vector<double>(profile.functions.size()),
                  std::vector<double>(profile.functions.size())};
  if (profile.import) return found;
  const std::vector<double> self = self_variances(profile, metric);
  std::vector<double> total = self;
  for (std::size_t id = total.size(); id-- > 0;) {
    const StackId caller = profile.stacks[id].caller;
    (caller == kNone ? found.whole : total[caller]) += total[id];
  }
  visit_frames(profile, [&](const FrameVisit& visit) {
    if (visit.recursion == 0) found.total[visit.frame.function] += total[visit.stack];
    if (visit.innermost) found.self[visit.frame.function] += self[visit.stack];
  });
  return found;
}

Measurement measurement_of(const Cost& cost, double variance, double usual) {
  const auto amount = static_cast<double>(cost.amount);
  return {amount, amount > 0 && variance > 0 ? variance / amount : usual};
}

}  // namespace

RunMeasurements measure(const Profile& profile, const Metric& metric, std::optional<double> period,
                        bool is_selection) {
  const FunctionCosts costs = function_costs(profile, metric);
  const Variances variances = function_variances(profile, metric);
  RunMeasurements run{
      measurement_of(costs.whole, variances.whole, period.value_or(usual_weight(profile, metric)))};
  run.usual_weight = run.whole.sample_weight;
  // How CPU time divides is only sampled.
  run.is_counted = metric.adds(State::running) && !metric.is_part_of_cpu() &&
                   profile.run.finished && !is_selection;
  if (run.is_counted) run.whole.sample_weight = 1;
  const auto part = [&](const Cost& cost, double variance) {
    Measurement found = measurement_of(cost, variance, run.usual_weight);
    // Then a part is only as unsure as the rest, which may have been missed by a sample.
    if (run.is_counted) {
      found.sample_weight *=
          std::min(1 - (found.amount - found.sample_weight) / run.whole.amount, 1.0);
    }
    return found;
  };
  for (const auto& [id, self, total] : costs.functions) {
    run.functions[profile.functions[id].name] = {id, part(self, variances.self[id]),
                                                 part(total, variances.total[id])};
  }
  return run;
}

Measurement duration_of(const Profile& profile) {
  return {static_cast<double>(to_microseconds(profile.run.duration_ns))};
}

void allow_for_metric(const Profile& profile, const Metric& metric, Design& design) {
  constexpr double kNextToNone = 0.001;
  constexpr double kStartUpNoiseUs = 500;  // else a program that only waits would never pass
  if (is_simulated(profile)) design.variation = kNextToNone;
  if (metric == runnable_time()) design.variation = 1;  // it is mostly other programs' doing
  if (metric.is_time()) design.negligible = kStartUpNoiseUs;
}

bool is_simulated(const Profile& profile) {
  return holds_only_calls(profile) && std::ranges::count(profile.import->events, "Ir") != 0;
}

}  // namespace callsift
