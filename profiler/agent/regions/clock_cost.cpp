#include "profiler/agent/regions/clock_cost.hpp"

#include <optional>
#include <span>

#include "profiler/agent/regions/passes.hpp"
#include "profiler/agent/regions/region_thread.hpp"

namespace callsift::agent {
namespace {

// Some counters advance in steps of 10 ns, so only a mean over several passes is exact enough.
constexpr int kPassesInRound = 16;
constexpr std::int32_t kPassesBetweenRounds = 16384;

/// What was left of an empty pass after the present estimates had been subtracted.
struct Errors {
  std::int64_t inside;
  std::int64_t outside;
};

std::int64_t for_each_pass(std::int64_t cycles) {
  return (cycles + (cycles < 0 ? -kPassesInRound : kPassesInRound) / 2) / kPassesInRound;
}

// Goes the way that a program's marks go. A round that was disturbed gives nothing.
[[gnu::noinline, gnu::hot]] std::optional<Errors> run_round(RegionThread& thread,
                                                            Wariness wariness) {
  static constinit callsift_interface_v1 marks{begin_pass, end_pass, nullptr};
  static constinit const callsift_interface_v1* volatile agent = &marks;
  const protocol::RegionTally& tally = thread.empty_passes;
  thread.names.find(hash_of(kEmptyRegion))->wariness = wariness;
  const std::uint64_t epoch = thread.disturbances.epoch();
  const std::uint64_t begun = tally.begun;
  const std::int64_t total = tally.undisturbed.total;
  const std::uint64_t start = callsift_read_counter_() - thread.excluded;
  for (int pass = 0; pass < kPassesInRound; ++pass) {
    callsift_begin_in_(agent, kEmptyRegion.data(), kEmptyRegion.size());
    const callsift_interface_v1* ending = agent;
    ending->end(kEmptyRegion.data(), kEmptyRegion.size(), callsift_read_counter_());
  }
  const std::uint64_t end = callsift_read_counter_() - thread.excluded;
  if (thread.disturbances.epoch() != epoch || tally.begun - begun != kPassesInRound) return {};
  return Errors{for_each_pass(tally.undisturbed.total - total),
                for_each_pass(static_cast<std::int64_t>(end - start) - thread.cost.inside.cycles)};
}

// A program's loop runs warm. Ours has not run for a while, and its branches are mispredicted.
std::optional<Errors> run_warm_round(RegionThread& thread, Wariness wariness) {
  run_round(thread, wariness);
  return run_round(thread, wariness);
}

}  // namespace

void CostEstimate::correct_by(std::int64_t error) {
  latest[measured++ % kKept] = cycles + error;
  const auto values = std::span(latest).first(std::min(measured, kKept));
  std::int64_t median = INT64_MAX;
  for (const std::int64_t value : values) {
    const auto up_to = std::ranges::count_if(values, [&](auto one) { return one <= value; });
    if (2 * up_to >= std::ssize(values)) median = std::min(median, value);
  }
  cycles = median;
}

void measure_clock_cost(RegionThread& thread) {
  const ExcludedWork excluded(thread);
  ClockCost& cost = thread.cost;
  cost.passes_until_due = kPassesBetweenRounds;
  const std::size_t rounds = cost.inside.measured < CostEstimate::kKept ? CostEstimate::kKept : 1;
  for (std::size_t round = 0; round < rounds; ++round) {
    if (const std::optional<Errors> errors = run_warm_round(thread, 0)) {
      cost.inside.correct_by(errors->inside);
      cost.whole.correct_by(errors->outside);
    }
    // Each wary pass has one ExcludedWork more.
    if (const std::optional<Errors> errors = run_warm_round(thread, kPassesInRound)) {
      cost.exclusion.correct_by(errors->outside);
    }
  }
}

}  // namespace callsift::agent
