#include "profiler/recorder/sources/outside/firings.hpp"

namespace callsift {

std::uint64_t Firings::weigh(std::size_t ring, std::uint64_t period_ns, std::uint64_t time_ns) {
  const auto [entry, is_new] = cpus_.try_emplace(ring);
  OnCpu& cpu = entry->second;
  if (time_ns < cpu.started_ns)
    return cpu.earlier_period_ns != 0 ? cpu.earlier_period_ns : period_ns;
  return weight(cpu.period_ns != 0 ? cpu.period_ns : period_ns,
                cpu.firings++ == 0 && !(is_new && is_midway_));
}

bool Firings::wants_new_period(std::size_t ring) const {
  constexpr std::uint64_t kFiringsAtOnePeriod = 24;
  const auto cpu = cpus_.find(ring);
  return cpu != cpus_.end() && cpu->second.firings >= kFiringsAtOnePeriod;
}

std::vector<std::size_t> Firings::varied() const {
  std::vector<std::size_t> rings;
  for (const auto& [ring, cpu] : cpus_) {
    if (cpu.period_ns != 0) rings.push_back(ring);
  }
  return rings;
}

void Firings::saw_new_period(std::size_t ring, std::uint64_t period_ns, std::uint64_t time_ns) {
  OnCpu& cpu = cpus_[ring];
  cpu = {period_ns, cpu.period_ns, time_ns};
}

}  // namespace callsift
