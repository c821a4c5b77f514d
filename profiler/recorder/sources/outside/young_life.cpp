#include "profiler/recorder/sources/outside/young_life.hpp"

#include "model/excess.hpp"

namespace callsift {

void YoungLife::count_from(const ThreadCounters& first) {
  counters_.running_ns += first.running_ns;
  counters_.runnable_ns += first.runnable_ns;
  counters_.voluntary_switches += first.voluntary_switches;
  counters_.involuntary_switches += first.involuntary_switches;
}

void YoungLife::saw_running(std::size_t ring, std::uint64_t time_ns) {
  const std::uint64_t since_ns = excess(time_ns, std::exchange(counters_.time_ns, time_ns));
  const State before = std::exchange(state_, State::running);
  if (before == State::runnable) counters_.runnable_ns += since_ns;
  if (before != State::running) return;
  counters_.running_ns += since_ns;
  cpus_[ring].ns += since_ns;
}

void YoungLife::saw_switch(ThreadSwitched change, std::size_t ring, std::uint64_t time_ns) {
  // A full ring may have dropped the record of its leaving.
  if (!change.leaves_cpu && state_ == State::running) state_ = State::blocked;
  saw_running(ring, time_ns);
  if (!change.leaves_cpu) return;
  state_ = change.is_preempted ? State::runnable : State::blocked;
  ++(change.is_preempted ? counters_.involuntary_switches : counters_.voluntary_switches);
}

bool YoungLife::saw_firing(std::size_t ring, std::uint64_t period_ns, std::uint64_t time_ns) {
  period_ns_ = period_ns;
  saw_running(ring, time_ns);
  OnCpu& cpu = cpus_[ring];
  const bool is_first = cpu.samples++ == 0 && 2 * cpu.ns < 3 * period_ns;
  cpu.saw_first |= is_first;
  return is_first;
}

std::uint64_t YoungLife::missed_ns() const {
  std::uint64_t missed_ns = 0;
  for (const auto& [ring, cpu] : cpus_) {
    missed_ns += excess(cpu.ns / period_ns_, cpu.samples) * period_ns_;
    if (cpu.ns >= period_ns_ && !cpu.saw_first) missed_ns += period_ns_ / 2;
  }
  return missed_ns;
}

}  // namespace callsift
