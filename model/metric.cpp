#include "model/metric.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/sample_variance.hpp"

namespace callsift {

bool measures(Metric metric, State state) {
  switch (state) {
    case State::running:
      return metric == Metric::cpu || metric == Metric::wall;
    case State::blocked:
      return metric == Metric::blocked || metric == Metric::wall;
    case State::runnable:
      return metric == Metric::runnable || metric == Metric::wall;
    case State::voluntary_switches:
    case State::involuntary_switches:
      return metric == Metric::switches;
    case State::waking:
    case State::holding:
      break;
  }
  return false;
}

std::vector<StackCost> stack_costs(const Profile& profile, Metric metric) {
  std::vector<const Sample*> samples;
  for (const Sample& sample : profile.samples) {
    if (measures(metric, sample.state)) samples.push_back(&sample);
  }
  std::ranges::sort(samples, {}, [](const Sample* s) { return std::tie(s->stack, s->thread); });

  // Each state carries its own error, which makes wall time the exact sum of its three parts.
  std::map<State, std::uint64_t> elapsed_ns;
  const auto amount_of = [&](const Sample& sample) {
    if (metric == Metric::switches) return sample.weight;
    std::uint64_t& elapsed = elapsed_ns[sample.state];
    const std::uint64_t before = to_microseconds(elapsed);
    elapsed += sample.weight;
    return to_microseconds(elapsed) - before;
  };

  const double unit = metric == Metric::switches ? 1 : 1e3;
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
