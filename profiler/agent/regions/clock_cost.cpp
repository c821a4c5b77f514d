#include "profiler/agent/regions/clock_cost.hpp"

#include "profiler/agent/regions/passes.hpp"
#include "profiler/agent/regions/region_thread.hpp"

namespace callsift::agent {
namespace {

// Some counters advance in steps of 10 ns, so only a mean over several passes is exact enough.
constexpr std::int64_t kPassesInRound = 16;
constexpr std::int32_t kPassesBetweenRounds = 4096;

template <std::size_t kSize>
std::uint32_t median_of(const std::array<std::uint32_t, kSize>& values, std::size_t used) {
  const auto end = values.begin() + std::min(used, kSize);
  std::uint32_t median = UINT32_MAX;
  for (auto value = values.begin(); value != end; ++value) {
    const auto up_to = std::count_if(values.begin(), end, [&](auto one) { return one <= *value; });
    if (2 * up_to >= end - values.begin()) median = std::min(median, *value);
  }
  return median;
}

std::uint32_t for_each_pass(std::int64_t cycles) {
  return static_cast<std::uint32_t>(std::max<std::int64_t>(0, cycles + kPassesInRound / 2) /
                                    kPassesInRound);
}

// Goes the way that a program's marks go. A round that was disturbed is left out.
[[gnu::noinline, gnu::hot]] void run_round(RegionThread& thread) {
  static constinit callsift_interface_v1 marks{begin_pass, end_pass, nullptr};
  static constinit const callsift_interface_v1* volatile agent = &marks;
  const protocol::RegionTally& tally = thread.empty_passes;
  const std::uint64_t epoch = thread.disturbances.epoch();
  const std::uint64_t begun = tally.begun;
  const std::int64_t total = tally.undisturbed.total;
  const std::uint64_t start = callsift_read_counter_();
  for (int pass = 0; pass < kPassesInRound; ++pass) {
    callsift_begin_in_(agent, kEmptyRegion.data(), kEmptyRegion.size());
    const callsift_interface_v1* ending = agent;
    ending->end(kEmptyRegion.data(), kEmptyRegion.size(), callsift_read_counter_());
  }
  const auto elapsed = static_cast<std::int64_t>(callsift_read_counter_() - start);
  if (thread.disturbances.epoch() != epoch || tally.begun - begun != kPassesInRound) return;

  ClockCost& cost = thread.cost;
  const std::size_t place = cost.rounds++ % cost.recent_inside.size();
  cost.recent_inside[place] =
      for_each_pass(tally.undisturbed.total - total + kPassesInRound * cost.inside);
  cost.inside = median_of(cost.recent_inside, cost.rounds);
  cost.recent_whole[place] = for_each_pass(elapsed - cost.inside);
  cost.whole = median_of(cost.recent_whole, cost.rounds);
}

}  // namespace

void measure_clock_cost(RegionThread& thread) {
  const ExcludedWork excluded(thread);
  ClockCost& cost = thread.cost;
  // The first rounds run cold, so go on until they have been replaced.
  const std::size_t rounds =
      cost.rounds < cost.recent_inside.size() ? cost.recent_inside.size() + 4 : 1;
  cost.passes_until_due = kPassesBetweenRounds;
  for (std::size_t round = 0; round < rounds; ++round) {
    const int wariness = thread.disturbances.set_wariness(0);
    run_round(thread);
    thread.disturbances.set_wariness(wariness);
  }
}

}  // namespace callsift::agent
