#include "model/costs.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "model/sample_variance.hpp"

namespace callsift {

std::vector<Metric> metrics_of(const Profile& profile) {
  if (profile.import) return {profile.import->metric};
  std::vector<Metric> held = {cpu_time()};
  for (const Metric& metric : known_metrics().subspan(1)) {
    if (metric.is_part_of_cpu()) continue;
    const auto is_its = [&](const Sample& sample) { return metric.adds(sample); };
    if (metric.is_in_run ? profile.run.*metric.is_in_run
                         : std::ranges::any_of(profile.samples, is_its)) {
      held.push_back(metric);
    }
  }
  return held;
}

bool holds_metric(const Profile& profile, const Metric& metric) {
  if (metric.is_part_of_cpu()) return !profile.import;
  if (metric == critical_time()) return profile.run.links;
  return std::ranges::count(metrics_of(profile), metric) != 0;
}

std::vector<Metric> separate_metrics_of(const Profile& profile) {
  std::vector<Metric> separate;
  std::uint64_t states = 0;
  for (const Metric& metric : metrics_of(profile)) {
    if ((std::exchange(states, states | metric.states) & metric.states) == 0) {
      separate.push_back(metric);
    }
  }
  return separate;
}

std::vector<StackCost> stack_costs(const Profile& profile, const Metric& metric) {
  std::vector<const Sample*> samples;
  for (const Sample& sample : profile.samples) {
    if (metric.adds(sample)) samples.push_back(&sample);
  }
  std::ranges::sort(samples, {}, [](const Sample* s) { return std::tie(s->stack, s->thread); });

  // Each state carries its own error, which makes wall time the exact sum of its three parts.
  // So do user and kernel time.
  std::map<std::pair<State, bool>, std::uint64_t> sums;
  const std::uint64_t weight = metric.unit.weight;
  const auto amount_of = [&](const Sample& sample) {
    std::uint64_t& sum = sums[{sample.state, sample.state == State::running && sample.in_kernel}];
    const std::uint64_t before = (sum + weight / 2) / weight;
    sum += sample.weight;
    return (sum + weight / 2) / weight - before;
  };

  const auto unit = static_cast<double>(weight);
  std::vector<StackCost> costs;
  for (const Sample* sample : samples) {
    if (costs.empty() || costs.back().stack != sample->stack ||
        costs.back().thread != sample->thread) {
      costs.push_back({sample->stack, sample->thread});
    }
    costs.back().cost += {amount_of(*sample), sample->count, variance_of(*sample) / unit / unit};
  }
  return costs;
}

}  // namespace callsift
