#include "profiler/recorder/x86_64/processor.hpp"

#include <cpuid.h>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <vector>

namespace callsift {
namespace {

std::uint64_t fenced_counter() {
  __builtin_ia32_lfence();
  const std::uint64_t cycles = __builtin_ia32_rdtsc();
  __builtin_ia32_lfence();
  return cycles;
}

// Times delays of many lengths. A counter that advances in steps leaves gaps among the results.
std::uint32_t measure_step() {
  std::vector<std::uint64_t> lengths(2048);
  for (std::size_t trial = 0; trial < lengths.size(); ++trial) {
    const std::uint64_t start = fenced_counter();
    for (std::size_t turn = 0; turn < trial % 512; ++turn) asm volatile("" : "+r"(turn));
    lengths[trial] = fenced_counter() - start;
  }
  std::ranges::sort(lengths);
  lengths.resize(lengths.size() * 3 / 4);  // the longest are sparse for other reasons
  std::vector<std::uint64_t> gaps;
  for (std::size_t at = 1; at < lengths.size(); ++at) gaps.push_back(lengths[at] - lengths[at - 1]);
  std::ranges::sort(gaps);
  // The gap that a point in the range typically lies in.
  std::uint64_t covered = 0;
  for (const std::uint64_t gap : gaps) {
    covered += gap;
    if (gap != 0 && 2 * covered >= lengths.back() - lengths.front()) {
      return static_cast<std::uint32_t>(gap);
    }
  }
  return 1;
}

}  // namespace

std::string processor_name() {
  constexpr unsigned kFirstLeaf = 0x8000'0002;
  std::array<unsigned, 13> words{};  // three leaves of text, and a null
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* at = &words.at(4 * leaf);
    __get_cpuid(kFirstLeaf + leaf, at, at + 1, at + 2, at + 3);
  }
  return boost::trim_copy(std::string(reinterpret_cast<const char*>(words.data())));
}

// The tightest of a few tries, since any one may be interrupted.
BothClocks read_both_clocks() {
  BothClocks best{};
  std::uint64_t best_width = UINT64_MAX;
  for (int attempt = 0; attempt < 8; ++attempt) {
    timespec time{};
    const std::uint64_t before = fenced_counter();
    clock_gettime(CLOCK_MONOTONIC, &time);
    const std::uint64_t width = fenced_counter() - before;
    if (width >= best_width) continue;
    best_width = width;
    best = {before + width / 2, time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec};
  }
  return best;
}

void CounterClock::read() {
  constexpr std::size_t kMostReadings = 4096;
  const BothClocks now = read_both_clocks();
  if (now.cycles <= readings_.back().cycles) return;
  if (readings_.size() == kMostReadings) {
    for (std::size_t at = 1; at < kMostReadings / 4; ++at) readings_[at] = readings_[2 * at];
    readings_.erase(readings_.begin() + kMostReadings / 4, readings_.begin() + kMostReadings / 2);
  }
  readings_.push_back(now);
}

std::uint64_t CounterClock::time_ns(std::uint64_t cycles) {
  if (cycles > readings_.back().cycles) read();
  const auto later = std::ranges::lower_bound(readings_, cycles, {}, &BothClocks::cycles);
  if (later == readings_.end()) return readings_.back().ns;
  if (later == readings_.begin())
    return later->ns - std::min(length_ns(later->cycles - cycles), later->ns);
  const BothClocks& earlier = *std::prev(later);
  return earlier.ns +
         static_cast<std::uint64_t>(__uint128_t{cycles - earlier.cycles} *
                                    (later->ns - earlier.ns) / (later->cycles - earlier.cycles));
}

std::uint64_t CounterClock::length_ns(std::uint64_t cycles) const {
  constexpr std::uint64_t kLongestNs = std::uint64_t{1} << 56;  // the program may have made it up
  const BothClocks &first = readings_.front(), &last = readings_.back();
  if (readings_.size() == 1) return 0;
  return static_cast<std::uint64_t>(std::min<__uint128_t>(
      __uint128_t{cycles} * (last.ns - first.ns) / (last.cycles - first.cycles), kLongestNs));
}

RegionClock CounterRate::measure() {
  if (!step_) step_ = measure_step();
  const BothClocks now = read_both_clocks();
  const double rate = 1e9 * static_cast<double>(now.cycles - first_.cycles) /
                      static_cast<double>(std::max<std::uint64_t>(now.ns - first_.ns, 1));
  return {static_cast<std::uint64_t>(std::clamp(std::round(rate), 1.0, 1e12)), *step_};
}

}  // namespace callsift
