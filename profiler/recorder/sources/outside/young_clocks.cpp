#include "profiler/recorder/sources/outside/young_clocks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <system_error>

namespace callsift {
namespace {

// Longer ones have their counts read often enough.
constexpr std::uint64_t kLongLifeNs = 200'000'000;
constexpr std::uint64_t kLongLifeInPeriods = 25;
constexpr double kSamplesInLife = 6;
constexpr double kShortestPeriodNs = 100'000;
constexpr std::uint64_t kEnoughChildren = 3;
constexpr std::uint64_t kChildlessNs = 2'000'000'000;
constexpr std::uint64_t kTooBriefForNs = 400'000'000;
constexpr std::uint64_t kPeriodLastsNs = 5'000'000;
constexpr std::uint64_t kMostSwitchesInLife = 500;

}  // namespace

std::optional<YoungLife> YoungClocks::life_from(pid_t tid, std::uint64_t born_ns) const {
  const auto found = parents_.find(tid);
  if (found == parents_.end()) return std::nullopt;
  const Parent& parent = found->second;
  if (clocks_.find(parent.clock) == nullptr || born_ns < parent.opened_ns) return std::nullopt;
  return YoungLife(parent.clock,
                   born_ns < parent.drawn_ns ? parent.earlier_period_ns : parent.period_ns,
                   born_ns);
}

bool YoungClocks::has_too_brief_children(pid_t tid) const {
  const auto found = parents_.find(tid);
  return found != parents_.end() && found->second.too_brief_until_ns != 0;
}

void YoungClocks::saw_end(pid_t tid, std::uint64_t life_ns, std::uint64_t time_ns) {
  constexpr std::uint64_t kRemembered = 16;
  if (life_ns > std::max(kLongLifeNs, kLongLifeInPeriods * usual_.period_ns)) return;
  Parent& parent = parents_[tid];
  parent.last_end_ns = time_ns;
  parent.usual_life_ns += (static_cast<double>(life_ns) - parent.usual_life_ns) /
                          static_cast<double>(std::min(++parent.children, kRemembered));
}

void YoungClocks::saw_firing(pid_t tid, bool is_of_use) {
  constexpr double kRemembered = 200;
  const auto found = parents_.find(tid);
  if (found == parents_.end()) return;
  found->second.useful += ((is_of_use ? 1 : 0) - found->second.useful) / kRemembered;
}

void YoungClocks::check_age(const YoungLife& life) {
  const ThreadCounters& counts = life.counters();
  const bool is_dear = 2 * life.period_ns() < usual_.period_ns;
  const bool is_old =
      counts.voluntary_switches + counts.involuntary_switches > kMostSwitchesInLife ||
      counts.running_ns >
          std::max(is_dear ? 0 : 2 * kLongLifeNs, 4 * kLongLifeInPeriods * life.period_ns());
  if (is_old) outgrown_.insert(life.clock());
}

// The clock fires in the parent too, which a busy one should not pay for.
ClockPlan YoungClocks::draw_plan(const Parent& parent) {
  const double wanted_ns = std::max(parent.usual_life_ns / kSamplesInLife, kShortestPeriodNs);
  const double thinning = std::max(0.5 / std::max(parent.useful, 1e-3), 1.0);
  const double period_ns = std::min(wanted_ns * thinning, static_cast<double>(usual_.period_ns));
  ClockPlan plan = usual_;
  if (plan.copy_size != 0)
    plan.copy_size = copy_size_for(ring_size_, static_cast<std::uint64_t>(period_ns));
  // Periods from all over an octave, so that all ages are met. The golden ratio spreads them
  // evenly.
  phase_ = std::fmod(phase_ + std::numbers::phi, 1);
  plan.period_ns = static_cast<std::uint64_t>(period_ns * std::exp2(phase_ - 0.5));
  return plan;
}

void YoungClocks::await_exec(Task task) {
  const auto programs = parents_.find(kAfterExec);
  if (programs == parents_.end() || programs->second.children < kEnoughChildren) return;
  const ClockPlan plan = draw_plan(programs->second);
  auto& [clock, period_ns] = awaiting_[task.tid];
  period_ns = plan.period_ns;
  if (const ClockTable::Entry* open = clocks_.find(clock)) return open->clock.set_period(period_ns);
  try {
    clock = clocks_.open(task, plan, {.purpose = TaskClock::Purpose::young, .awaits_exec = true});
  } catch (const std::system_error&) {
    awaiting_.erase(task.tid);
  }
}

std::optional<YoungLife> YoungClocks::life_after_exec(pid_t tid, std::uint64_t time_ns) const {
  const auto found = awaiting_.find(tid);
  if (found == awaiting_.end() || clocks_.find(found->second.first) == nullptr) return std::nullopt;
  return YoungLife(found->second.first, found->second.second, time_ns);
}

void YoungClocks::tend(pid_t tid, Parent& parent, std::uint64_t now_ns) {
  if (now_ns < parent.too_brief_until_ns) return;
  parent.too_brief_until_ns =
      parent.usual_life_ns < kShortestPeriodNs ? now_ns + kTooBriefForNs : 0;
  if (parent.too_brief_until_ns != 0) return clocks_.close(std::exchange(parent.clock, 0));
  const ClockPlan plan = draw_plan(parent);
  if (plan.copy_size > 2 * parent.copy_size || 2 * plan.copy_size < parent.copy_size) {
    clocks_.close(std::exchange(parent.clock, 0));
  }
  parent.earlier_period_ns = std::exchange(parent.period_ns, plan.period_ns);
  if (const ClockTable::Entry* open = clocks_.find(parent.clock)) {
    open->clock.set_period(plan.period_ns);
    parent.drawn_ns = monotonic_ns();
    return;
  }
  try {
    parent.clock = clocks_.open({tid, tid}, plan, {.purpose = TaskClock::Purpose::young});
    parent.copy_size = plan.copy_size;
    parent.opened_ns = parent.drawn_ns = monotonic_ns();
  } catch (const std::system_error&) {
    parent = {};  // it has ended, or descriptors are short; its children then show as unsampled
  }
}

void YoungClocks::tend(std::uint64_t now_ns) {
  for (const ClockNumber clock : std::exchange(outgrown_, {})) clocks_.close(clock);
  std::erase_if(awaiting_,
                [&](const auto& one) { return clocks_.find(one.second.first) == nullptr; });
  for (auto next = parents_.begin(); next != parents_.end();) {
    auto& [tid, parent] = *next;
    if (tid != kAfterExec && parent.children >= kEnoughChildren &&
        now_ns >= parent.drawn_ns + kPeriodLastsNs) {
      tend(tid, parent, now_ns);
    }
    const bool is_childless = now_ns > parent.last_end_ns + kChildlessNs;
    if (is_childless) clocks_.close(parent.clock);
    next = is_childless ? parents_.erase(next) : std::next(next);
  }
}

}  // namespace callsift
