#include "model/timed_costs.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace callsift {
namespace {

std::uint64_t start_of(const Profile& profile, const Sample& sample) {
  const std::uint64_t born = std::min(profile.threads[sample.thread].start_ns, sample.time_ns);
  if (sample.count == 0) return born;  // a remainder happened at no known time
  if (!is_duration(sample.state)) return sample.time_ns;
  return sample.time_ns - std::min(sample.weight, sample.time_ns - born);
}

void share_out(std::uint64_t amount, std::span<TimedCost> costs) {
  __extension__ using Wide = unsigned __int128;
  Wide weight_left = 0;
  for (const TimedCost& cost : costs) weight_left += cost.sample->weight;
  for (TimedCost& cost : costs) {
    if (weight_left == 0) break;
    cost.amount = static_cast<std::uint64_t>(Wide{amount} * cost.sample->weight / weight_left);
    amount -= cost.amount;
    weight_left -= cost.sample->weight;
  }
}

}  // namespace

std::vector<TimedCost> timed_costs(const Profile& profile, const Metric& metric) {
  std::vector<TimedCost> costs;
  for (const Sample& sample : profile.samples) {
    if (!metric.adds(sample)) continue;
    costs.push_back({&sample, start_of(profile, sample), sample.time_ns});
  }
  std::ranges::sort(costs, {}, [](const TimedCost& cost) {
    return std::tie(cost.sample->stack, cost.sample->thread, cost.end_ns, cost.sample);
  });
  auto first = costs.begin();
  for (const StackCost& entry : stack_costs(profile, metric)) {
    const auto last = std::find_if(first, costs.end(), [&](const TimedCost& cost) {
      return cost.sample->stack != entry.stack || cost.sample->thread != entry.thread;
    });
    share_out(entry.cost.amount, {first, last});
    first = last;
  }
  return costs;
}

}  // namespace callsift
