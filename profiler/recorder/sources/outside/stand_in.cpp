#include "profiler/recorder/sources/outside/stand_in.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "profiler/recorder/sink/journal.hpp"

namespace callsift {

void Repeats::saw(std::span<const LocationId> stack) {
  std::uint64_t callers = 1;
  for (const LocationId location : stack.first(stack.empty() ? 0 : stack.size() - 1))
    callers = callers * 0x9e3779b97f4a7c15 + location;
  for (std::size_t back = 0; back < kLongestCycle; ++back)
    runs_[back] = latest_[back] == callers ? runs_[back] + 1 : 0;
  std::shift_right(latest_.begin(), latest_.end(), 1);
  latest_.front() = callers;
}

bool Repeats::may_be_in_step() const {
  constexpr std::uint64_t kBeyondChance = 12;
  return std::ranges::max(runs_) >= kBeyondChance;
}

void StandIn::open(ClockTable& clocks, Task task, const ClockPlan& plan) {
  constexpr std::uint64_t kMostFirings = 1000;
  try {
    clock_ = clocks.open(task, plan, {.purpose = TaskClock::Purpose::stand_in});
    used_ns_ = opened_ns_ = monotonic_ns();
    firings = {};
    firings_left_ = kMostFirings;
  } catch (const std::system_error&) {
    repeats = {};
  }
}

void StandIn::saw_firing(ClockTable& clocks, std::uint64_t time_ns) {
  used_ns_ = time_ns;
  if (--firings_left_ == 0) close(clocks);
}

void StandIn::close_if_idle(ClockTable& clocks, std::uint64_t now_ns) {
  constexpr std::uint64_t kIdleNs = 2'000'000'000;
  if (clock_ == 0 || now_ns < used_ns_ + kIdleNs) return;
  close(clocks);
  repeats = {};
}

void StandIn::close(ClockTable& clocks) { clocks.close(std::exchange(clock_, 0)); }

}  // namespace callsift
