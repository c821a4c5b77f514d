#include "profiler/recorder/sink/cpu/cpu_tally.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace callsift {
namespace {

double square(double value) { return value * value; }
double ratio(double wanted, double sampled) { return sampled > 0 ? wanted / sampled : 1; }

bool shares_its_cpu(const CpuTally& tally) {
  return tally.preemptions > tally.clocked_ns / tally.tick_ns / 10;
}

// Each of these three returns how far a share may be off, or 0.

// Ticks meet a thread too often or too seldom if its cycle divides theirs, or if the scheduler
// gives it its turns by them.
double doubt_from_number(const CpuTally& tally, bool each_tick_follows_sleep) {
  const double expected = tally.clocked_ns / tally.tick_ns;
  const double seen = tally.ticked_ns / tally.tick_ns;
  const double awake = std::min(ratio(tally.clocked_ns, tally.life_ns), 1.0);
  const double error = std::sqrt(expected * (1 - awake) + std::min(tally.threads, expected) / 4);
  // The clocks themselves may be a tenth out.
  const double slack = expected * (each_tick_follows_sleep ? 0.02 : 0.1);
  if (!tally.has_timer || std::abs(seen - expected) <= slack + 4 * error + 1) return 0;
  return each_tick_follows_sleep ? 1 : std::abs(seen - expected) / std::max(seen, expected);
}

// Short threads that get their CPU at a tick are never met young. This is Kolmogorov and Smirnov's
// test at one in a thousand, with room for ticks whose signal waited for a system call to end.
double doubt_from_ages(const CpuTally& tally) {
  const auto& parts = tally.ticks_by_part_of_life;
  const double ticks = std::accumulate(parts.begin(), parts.end(), 0.0);
  if (ticks == 0) return 0;
  double excess = 0;
  double distance = 0;
  for (const double count : parts) {
    excess += count / ticks - 1 / static_cast<double>(parts.size());
    distance = std::max(distance, std::abs(excess));
  }
  const double late = std::min(ratio(tally.kernel.ns, tally.counted_ns), 1.0);
  return distance > 1.95 / std::sqrt(ticks) + late ? 2 * distance : 0;
}

// A thread that sleeps or yields on a shared CPU gets it back at a tick. The next comes a whole
// tick into its work, so the start of each burst is met too seldom.
double doubt_from_turns(const CpuTally& tally, const TickRhythm::Verdict& ticks) {
  constexpr std::uint64_t kEnoughHits = 20;
  const bool is_doubtful =
      shares_its_cpu(tally) && ticks.hits >= kEnoughHits && ticks.broken_turns > 0.2;
  return is_doubtful ? std::min(ticks.broken_turns, 0.4) : 0;
}

TickRhythm::Verdict with_doubt(TickRhythm::Verdict verdict, double doubt) {
  if (doubt == 0) return verdict;
  verdict.hits = verdict.hits_in_step = std::max<std::uint64_t>(verdict.hits, 1);
  verdict.widening =
      std::max(verdict.widening, 1 + static_cast<double>(verdict.hits) * square(doubt));
  return verdict;
}

TickRhythm::Verdict judge_ticks(CpuTally& tally) {
  const TickRhythm::Verdict verdict = tally.rhythm.judge();
  return with_doubt(verdict, std::max(doubt_from_number(tally, verdict.each_tick_follows_sleep),
                                      doubt_from_ages(tally)));
}

double share_in_step(const TickRhythm::Verdict& verdict) {
  return verdict.hits == 0
             ? 0
             : static_cast<double>(verdict.hits_in_step) / static_cast<double>(verdict.hits);
}

Reconciliation reconcile_ticks(const CpuTally& tally, TickRhythm::Verdict ticks, double period_ns) {
  ticks = with_doubt(ticks, doubt_from_turns(tally, ticks));
  // A share's variance is about a fifth of that of the weights.
  const double blur =
      square(tally.blur_ns) / ((tally.user.variance + tally.kernel.variance) / 5 + 1);
  const double widening = with_doubt(ticks, ticks.may_spin ? 0.5 : 0).widening + blur;
  const double missing = tally.counted_ns - tally.sampled_ns();
  const double error = std::sqrt(tally.user.variance + tally.kernel.variance + square(period_ns));
  const bool is_chance = tally.sampled_ns() > 0 && missing <= tally.counted_ns / 10 + 4 * error;
  const Correction both{is_chance ? tally.counted_ns / tally.sampled_ns() : 1, widening};
  return {both, both, is_chance ? 0 : missing, tally.counted_ns * share_in_step(ticks),
          ticks.may_spin ? tally.counted_ns : 0};
}

// The perf clock is blind in the kernel. So what it did not see is kernel time, whatever the
// program's rhythm. Ticks say where that was, and give a second opinion on how much.
Reconciliation reconcile_clocked(const CpuTally& tally, TickRhythm::Verdict ticks,
                                 double period_ns) {
  const double whole = tally.counted_ns;
  const double by_clock = std::max(whole - tally.user.ns, 0.0);
  const double by_ticks = whole * ratio(tally.kernel.ns, tally.sampled_ns());
  const double share = std::clamp(ratio((by_clock + tally.kernel.ns) / 2, whole), 0.0, 1.0);
  const double clock_variance = tally.young_variance + share * (1 - share) * whole * period_ns +
                                square(period_ns) + square(whole / 100);
  const double tick_grain = std::max(tally.tick_ns, period_ns);
  double tick_variance = std::max(share * whole, tick_grain) * tick_grain;
  const bool ticks_miss_it =
      by_clock - tally.kernel.ns > 3 * std::sqrt(clock_variance + tick_variance);
  // Firings merge while the signal is blocked, so what the clock missed may be user time.
  const bool was_blocked =
      tally.held_ns > 4 * period_ns + std::abs(by_clock - tally.kernel.ns) / 16;
  // On a shared CPU, the scheduler ends turns at ticks or at certain calls, which biases ticks.
  if (shares_its_cpu(tally)) {
    tick_variance += square(share * whole / 3);
    if (ticks_miss_it && !was_blocked) ticks = with_doubt(ticks, 1 - tally.kernel.ns / by_clock);
  }

  double kernel = by_clock;
  if (ticks.hits_in_step == 0 && !ticks_miss_it && tally.kernel.ns > 0) {
    kernel =
        (by_ticks * clock_variance + by_clock * tick_variance) / (clock_variance + tick_variance);
  }
  if (tally.user.ns == 0) kernel = whole;

  // A few ticks are not made to stand for much more than themselves. Where they show no rhythm,
  // what they miss may be no kernel time at all.
  const bool is_unexplained = was_blocked || (ticks_miss_it && ticks.hits_in_step == 0);
  const double most_placed = tally.kernel.ns * (is_unexplained                      ? 1
                                                : tally.kernel.ns >= 8 * tick_grain ? 16
                                                                                    : 4);
  const double placed = std::min(kernel, most_placed);
  const bool is_chance =
      tally.sampled_ns() > 0 && kernel - placed <= 3 * std::sqrt(clock_variance) + tick_grain;
  const double spread = is_chance ? ratio(whole, whole - kernel + placed) : 1;
  // Any function may have made the calls that no tick met. With this few samples, the interval of a
  // share near 100% reaches that far.
  const double unplaced_share = is_chance ? 0 : (kernel - placed) / whole;
  const double samples = ratio(square(tally.user.ns), tally.user.variance);
  const double widening = unplaced_share > 0.05 ? std::max(samples * unplaced_share / 1.5, 1.0) : 1;
  return {.user = {spread * ratio(whole - kernel, tally.user.ns), widening},
          .kernel = {spread * ratio(placed, tally.kernel.ns), ticks.widening},
          .unsampled_ns = is_chance ? 0 : kernel - placed,
          .doubtful_ns = is_chance && placed == 0 ? 0 : kernel * share_in_step(ticks),
          .is_unsampled_in_kernel = !is_unexplained && tally.sampled_ns() > 0};
}

}  // namespace

void CpuTally::add(const Sample& sample) {
  Part& part = sample.in_kernel ? kernel : user;
  part.ns += static_cast<double>(sample.weight);
  part.variance += variance_of(sample);
}

void CpuTally::add(const Tick& tick) {
  const auto weight = static_cast<double>(tick.weight_ns);
  ticked_ns += weight;
  const auto age_ns = static_cast<double>(tick.cpu_ns - std::min(tick.cpu_ns, first_cpu_ns));
  const double since_ns = age_ns - std::exchange(until_last_tick_ns, age_ns);
  if (!std::exchange(has_clock, tick.has_perf_clock)) tick_only_ns += since_ns;
  const std::uint64_t before_ns = std::exchange(last_tick_cpu_ns, tick.cpu_ns);
  rhythm.add({.time_ns = tick.time_ns,
              .place = tick.in_kernel,
              .sleeps = tick.sleeps,
              .work_ns = before_ns != 0 ? tick.cpu_ns - before_ns : 0,
              .reading_phase = tick.reading_phase});
  if (tick_ages_ns.size() < kTicksToStandAlone) tick_ages_ns.push_back(tick.cpu_ns - first_cpu_ns);
}

void CpuTally::add(const CpuTally& other) {
  for (const auto figure : {&CpuTally::counted_ns, &CpuTally::life_ns, &CpuTally::threads,
                            &CpuTally::young_variance, &CpuTally::ticked_ns, &CpuTally::clocked_ns,
                            &CpuTally::preemptions, &CpuTally::held_ns, &CpuTally::blur_ns}) {
    this->*figure += other.*figure;
  }
  for (const auto part : {&CpuTally::user, &CpuTally::kernel}) {
    (this->*part).ns += (other.*part).ns;
    (this->*part).variance += (other.*part).variance;
  }
  has_clock = true;
  tick_only_ns += other.without_clock_ns();
  has_timer = has_timer && other.has_timer;
  rhythm.add(other.rhythm);
  for (const std::uint64_t age_ns : other.tick_ages_ns) {
    const auto parts = static_cast<double>(ticks_by_part_of_life.size());
    const double part = parts * ratio(static_cast<double>(age_ns), other.clocked_ns);
    ticks_by_part_of_life.at(static_cast<std::size_t>(std::min(part, parts - 1))) += 1;
  }
}

Reconciliation reconcile(CpuTally tally, double period_ns) {
  const TickRhythm::Verdict ticks = judge_ticks(tally);
  return tally.is_clocked() ? reconcile_clocked(tally, ticks, period_ns)
                            : reconcile_ticks(tally, ticks, std::max(period_ns, tally.tick_ns));
}

}  // namespace callsift
