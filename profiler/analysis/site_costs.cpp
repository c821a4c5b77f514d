#include "profiler/analysis/site_costs.hpp"

#include <algorithm>
#include <map>

#include "model/sample_variance.hpp"

namespace callsift {
namespace {

template <typename Key>
using Amounts = std::map<Key, std::uint64_t>;

template <typename Key>
std::pair<Key, std::uint64_t> largest(const Amounts<Key>& amounts) {
  return *std::ranges::max_element(amounts, {}, &Amounts<Key>::value_type::second);
}

}  // namespace

SiteCosts::SiteCosts(std::span<const OwnSite> sites, const Profile& profile, const Metric& metric)
    : sites_(sites) {
  for (const Sample& sample : profile.samples) {
    if (metric.adds(sample)) add(sample);
  }
}

void SiteCosts::add(const Sample& sample) {
  if (sample.stack == kNone) return;
  Sum& sum = sums_[std::uint64_t{sample.stack} << 32 | sample.object];
  sum.ns += sample.weight;
  sum.samples += sample.count;
  sum.variance += variance_of(sample) / 1e6;
}

void SiteCosts::add(const SiteCosts& more) {
  for (const auto& [key, its] : more.sums_) {
    Sum& sum = sums_[key];
    sum = {sum.ns + its.ns, sum.samples + its.samples, sum.variance + its.variance};
  }
}

Cost SiteCosts::whole() const {
  Cost whole;
  for (const auto& [key, sum] : sums_) whole += {sum.ns, sum.samples, sum.variance};
  whole.amount = to_microseconds(whole.amount);
  return whole;
}

std::vector<SiteCost> SiteCosts::leaders(std::size_t most) const {
  std::map<FunctionId, Cost> in_ns;
  for (const auto& [key, sum] : sums_) {
    in_ns[sites_[key >> 32].frame.function] += {sum.ns, sum.samples, sum.variance};
  }
  std::vector<std::pair<FunctionId, Cost>> ranked(in_ns.begin(), in_ns.end());
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& row) { return row.second.amount; });
  ranked.resize(std::min(most, ranked.size()));

  std::map<FunctionId, std::vector<std::pair<std::uint64_t, Sum>>> parts;
  for (const auto& [function, cost] : ranked) parts[function];
  for (const auto& entry : sums_) {
    const auto its = parts.find(sites_[entry.first >> 32].frame.function);
    if (its != parts.end()) its->second.emplace_back(entry);
  }

  std::vector<SiteCost> rows;
  for (const auto& [function, cost] : ranked) {
    Amounts<std::pair<FileId, std::uint32_t>> lines;
    Amounts<std::uint32_t> calls, callers, stacks, objects;
    for (const auto& [key, sum] : parts[function]) {
      const OwnSite& site = sites_[key >> 32];
      lines[{site.frame.file, site.frame.line}] += sum.ns;
      calls[site.call] += sum.ns;
      callers[site.caller] += sum.ns;
      stacks[static_cast<StackId>(key >> 32)] += sum.ns;
      objects[static_cast<WaitObjectId>(key)] += sum.ns;
    }
    const auto mostly = [half = cost.amount / 2](const Amounts<std::uint32_t>& amounts) {
      const auto [id, ns] = largest(amounts);
      return ns > half ? id : kNone;
    };
    const auto [file, line] = largest(lines).first;
    const StackId stack = largest(stacks).first;
    rows.push_back({{{function, file, line}, mostly(calls), sites_[stack].is_own, mostly(callers)},
                    {to_microseconds(cost.amount), cost.samples, cost.variance},
                    stack,
                    mostly(objects)});
  }
  return rows;
}

}  // namespace callsift
