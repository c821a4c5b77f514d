#include "profiler/recorder/cpu/cpu_tally.hpp"

#include <algorithm>
#include <cmath>

namespace callsift {
namespace {

double square(double value) { return value * value; }
double ratio(double wanted, double sampled) { return sampled > 0 ? wanted / sampled : 1; }

// Ticks meet a thread too often or too seldom if its cycle divides theirs, or if the scheduler
// gives it its turns by them.
TickRhythm::Verdict judge_ticks(CpuTally& tally) {
  TickRhythm::Verdict verdict = tally.rhythm.judge();
  const double expected = tally.clocked_ns / tally.tick_ns;
  const double seen = tally.ticked_ns / tally.tick_ns;
  const double awake = std::min(ratio(tally.clocked_ns, tally.life_ns), 1.0);
  const double error = std::sqrt(expected * (1 - awake) + std::min(tally.threads, expected) / 4);
  // The clocks themselves may be a tenth out.
  const double slack = expected * (verdict.each_tick_follows_sleep ? 0.02 : 0.1);
  if (!tally.has_timer || std::abs(seen - expected) <= slack + 4 * error + 1) return verdict;
  // A share may be off by as much as the number of ticks is.
  const double doubt =
      verdict.each_tick_follows_sleep ? 1 : std::abs(seen - expected) / std::max(seen, expected);
  verdict.hits = verdict.hits_in_step = std::max<std::uint64_t>(verdict.hits, 1);
  verdict.widening =
      std::max(verdict.widening, 1 + static_cast<double>(verdict.hits) * square(doubt));
  return verdict;
}

double share_in_step(const TickRhythm::Verdict& verdict) {
  return verdict.hits == 0
             ? 0
             : static_cast<double>(verdict.hits_in_step) / static_cast<double>(verdict.hits);
}

Settlement settle_ticks(const CpuTally& tally, const TickRhythm::Verdict& ticks, double period_ns) {
  const double missing = tally.counted_ns - tally.sampled_ns();
  const double error = std::sqrt(tally.user.variance + tally.kernel.variance + square(period_ns));
  const bool is_chance = tally.sampled_ns() > 0 && missing <= tally.counted_ns / 10 + 4 * error;
  const Correction both{is_chance ? tally.counted_ns / tally.sampled_ns() : 1, ticks.widening};
  return {both, both, is_chance ? 0 : missing, tally.counted_ns * share_in_step(ticks)};
}

// The perf clock is blind in the kernel. So what it did not see is kernel time, whatever the
// program's rhythm. Ticks say where that was, and give a second opinion on how much.
Settlement settle_clocked(const CpuTally& tally, const TickRhythm::Verdict& ticks,
                          double period_ns) {
  const double whole = tally.counted_ns;
  const double by_clock = std::max(whole - tally.user.ns, 0.0);
  const double by_ticks = whole * ratio(tally.kernel.ns, tally.sampled_ns());
  const double share = std::clamp(ratio((by_clock + tally.kernel.ns) / 2, whole), 0.0, 1.0);
  const double clock_variance = tally.young_variance + share * (1 - share) * whole * period_ns +
                                square(period_ns) + square(whole / 100);
  const double tick_grain = std::max(tally.tick_ns, period_ns);
  const double tick_variance = std::max(share * whole, tick_grain) * tick_grain;
  const bool ticks_miss_it =
      by_clock - tally.kernel.ns > 3 * std::sqrt(clock_variance + tick_variance);

  double kernel = by_clock;
  if (ticks.hits_in_step == 0 && !ticks_miss_it && tally.kernel.ns > 0) {
    kernel =
        (by_ticks * clock_variance + by_clock * tick_variance) / (clock_variance + tick_variance);
  }
  if (tally.user.ns == 0) kernel = whole;

  // A few ticks are not made to stand for much more than themselves.
  const double most_placed =
      tally.kernel.ns >= 8 * tick_grain ? 16 * tally.kernel.ns : 4 * tally.kernel.ns;
  const double placed = std::min(kernel, most_placed);
  const bool is_chance =
      tally.sampled_ns() > 0 && kernel - placed <= 3 * std::sqrt(clock_variance) + tick_grain;
  const double spread = is_chance ? ratio(whole, whole - kernel + placed) : 1;
  return {.user = {spread * ratio(whole - kernel, tally.user.ns)},
          .kernel = {spread * ratio(placed, tally.kernel.ns), ticks.widening},
          .unsampled_ns = is_chance ? 0 : kernel - placed,
          .doubtful_ns = is_chance && placed == 0 ? 0 : kernel * share_in_step(ticks)};
}

}  // namespace

void CpuTally::add(const Sample& sample) {
  Part& part = sample.in_kernel ? kernel : user;
  part.ns += static_cast<double>(sample.weight);
  part.variance += variance_of(sample);
}

void CpuTally::add(const protocol::Tick& tick) {
  const auto weight = static_cast<double>(tick.weight_ns);
  ticked_ns += weight;
  if (tick.has_perf_clock != 0) ticked_with_clock_ns += weight;
  rhythm.add({tick.time_ns, tick.in_kernel, tick.follows_sleep != 0});
}

void CpuTally::add(const CpuTally& other) {
  for (const auto figure :
       {&CpuTally::counted_ns, &CpuTally::life_ns, &CpuTally::threads, &CpuTally::young_variance,
        &CpuTally::ticked_ns, &CpuTally::ticked_with_clock_ns, &CpuTally::clocked_ns}) {
    this->*figure += other.*figure;
  }
  for (const auto part : {&CpuTally::user, &CpuTally::kernel}) {
    (this->*part).ns += (other.*part).ns;
    (this->*part).variance += (other.*part).variance;
  }
  began_with_clock = other.is_clocked();
  has_timer = has_timer && other.has_timer;
  rhythm.add(other.rhythm);
}

Settlement settle(CpuTally tally, double period_ns) {
  const TickRhythm::Verdict ticks = judge_ticks(tally);
  return tally.is_clocked() ? settle_clocked(tally, ticks, period_ns)
                            : settle_ticks(tally, ticks, std::max(period_ns, tally.tick_ns));
}

}  // namespace callsift
