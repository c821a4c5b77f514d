#include "model/costs.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "model/sample_variance.hpp"

namespace callsift {
namespace {

/// What is needed of a sample, so that a million are not visited in the order of their stacks.
struct Part {
  std::uint64_t weight;
  double variance;
  StackId stack;
  ThreadId thread;
  std::uint32_t count;
  std::uint8_t account;
};

/// By stack, and then by thread.
std::vector<Part> parts_by_stack(const Profile& profile, const Metric& metric) {
  std::vector<std::size_t> next(profile.stacks.size() + 1);
  for (const Sample& sample : profile.samples) {
    if (metric.adds(sample)) ++next.at(std::size_t{sample.stack} + 1);
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Part> parts(next.back());
  for (const Sample& sample : profile.samples) {
    if (!metric.adds(sample)) continue;
    const bool is_kernels = sample.state == State::running && sample.in_kernel;
    parts[next[sample.stack]++] = {
        sample.weight,
        variance_of(sample),
        sample.stack,
        sample.thread,
        sample.count,
        is_kernels ? std::uint8_t{UINT8_MAX} : static_cast<std::uint8_t>(sample.state)};
  }
  std::size_t begin = 0;
  for (const std::size_t end : next) {
    std::ranges::sort(std::span(parts).subspan(begin, end - begin), {}, &Part::thread);
    begin = end;
  }
  return parts;
}

}  // namespace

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
  const std::vector<Part> parts = parts_by_stack(profile, metric);
  // Each state carries its own error, which makes wall time the exact sum of its three parts.
  // So do user and kernel time.
  std::array<std::uint64_t, std::numeric_limits<decltype(Part::account)>::max() + 1> sums{};
  const std::uint64_t weight = metric.unit.weight;
  const auto amount_of = [&](const Part& part) {
    std::uint64_t& sum = sums[part.account];
    const std::uint64_t before = (sum + weight / 2) / weight;
    sum += part.weight;
    return (sum + weight / 2) / weight - before;
  };

  const auto unit = static_cast<double>(weight);
  std::vector<StackCost> costs;
  costs.reserve(parts.size());
  for (const Part& part : parts) {
    if (costs.empty() || costs.back().stack != part.stack || costs.back().thread != part.thread) {
      costs.push_back({part.stack, part.thread});
    }
    costs.back().cost += {amount_of(part), part.count, part.variance / unit / unit};
  }
  return costs;
}

}  // namespace callsift
