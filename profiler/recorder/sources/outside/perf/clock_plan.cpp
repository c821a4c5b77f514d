#include "profiler/recorder/sources/outside/perf/clock_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace callsift {
namespace {

constexpr std::uint64_t kBetweenTurnsNs = 16'000'000;
constexpr std::size_t kLargestCopy = 65'528;  // the kernel's limit
constexpr std::size_t kUsefulCopy = 8 << 10;
constexpr std::size_t kFewestSamplesInRing = 4;
constexpr std::size_t kRestOfSample = 256;

// Small if a few periods make nearly a whole number of some round cycle.
double distance_from_step(double period_us) {
  constexpr std::array kRoundCycles{1e3, 2e3, 4e3, 5e3, 8e3, 1e4, 1e6 / 60, 2e4};
  constexpr int kEnoughMoments = 24;
  double least = 1;
  for (const double cycle : kRoundCycles) {
    for (int periods = 1; periods <= kEnoughMoments; ++periods) {
      const double cycles = periods * period_us / cycle;
      if (cycles > 0.5) least = std::min(least, periods * std::abs(std::remainder(cycles, 1)));
    }
  }
  return least;
}

}  // namespace

std::size_t ClockPlan::largest_sample() const {
  constexpr std::size_t kLongestChain = 1 << 10;  // of return addresses, by the kernel's default
  return copy_size + kRestOfSample + (copy_size != 0 || has_kernel_frames ? kLongestChain : 0);
}

std::uint32_t copy_size_for(std::size_t ring_size, std::uint64_t period_ns) {
  const std::size_t samples = std::max(kBetweenTurnsNs / period_ns, kFewestSamplesInRing);
  const std::size_t size =
      std::clamp(ring_size / samples, 2 * kRestOfSample, kLargestCopy + kRestOfSample);
  return static_cast<std::uint32_t>((size - kRestOfSample) / 8 * 8);
}

bool has_room_for_two(const ClockPlan& plan, std::size_t ring_size) {
  return copy_size_for(ring_size, plan.period_ns / 2) >= plan.copy_size * 3 / 4;
}

std::uint32_t highest_rate(std::size_t ring_size, bool stacks) {
  const std::size_t samples =
      std::max(ring_size / (stacks ? kUsefulCopy : kRestOfSample), kFewestSamplesInRing);
  return static_cast<std::uint32_t>(samples * 1'000'000'000 / kBetweenTurnsNs);
}

std::uint64_t period_out_of_step(std::uint64_t wanted_ns) {
  std::minstd_rand random(std::random_device{}());
  std::array<std::uint64_t, 32> periods{};
  std::uniform_int_distribution near(wanted_ns * 96 / 100, wanted_ns * 104 / 100);
  std::ranges::generate(periods, [&] { return near(random); });
  return std::ranges::max(periods, {}, [](std::uint64_t period_ns) {
    return distance_from_step(static_cast<double>(period_ns) / 1000);
  });
}

}  // namespace callsift
