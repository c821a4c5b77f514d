#include "profiler/analysis/path/spins.hpp"

#include <algorithm>

#include "model/excess.hpp"
#include "profiler/analysis/path/dependencies.hpp"
#include "profiler/analysis/runtime_code.hpp"

namespace callsift {

Spins::Spins(const Profile& profile) {
  std::vector<bool> of_openmp;
  of_openmp.reserve(profile.functions.size());
  for (const Function& function : profile.functions)
    of_openmp.push_back(is_openmp(profile, function));
  if (std::ranges::count(of_openmp, true) == 0) return;
  for (const Stack& stack : profile.stacks) {
    const Place above = stack.caller == kNone ? Place::outside : places_[stack.caller];
    const FunctionId function = profile.locations[stack.location].frames.front().function;
    const bool is_work =
        above == Place::runtime && !is_runtime(profile, profile.functions[function]);
    places_.push_back(of_openmp[function] ? Place::runtime : is_work ? Place::region : above);
  }
  std::vector<bool> is_member(profile.threads.size());
  for (const Sample& sample : profile.samples) {
    if (places_[sample.stack] == Place::outside || is_member[sample.thread]) continue;
    is_member[sample.thread] = true;
    teams_[profile.threads[sample.thread].process].push_back(sample.thread);
  }
}

const Sample* Spins::work_meanwhile(const Dependencies& dependencies, const Sample& spin) const {
  const auto team = teams_.find(dependencies.profile().threads[spin.thread].process);
  if (team == teams_.end()) return nullptr;
  const Sample* nearest = nullptr;
  std::uint64_t reach_ns = 2 * spin.weight;
  for (const ThreadId other : team->second) {
    if (other == spin.thread) continue;
    for (const Estimate& estimate : dependencies.of(other).estimates_in(
             excess(spin.time_ns, reach_ns), spin.time_ns + reach_ns)) {
      const Sample& sample = *estimate.sample;
      const std::uint64_t apart_ns =
          excess(sample.time_ns, spin.time_ns) + excess(spin.time_ns, sample.time_ns);
      if (sample.state != State::running || places_[sample.stack] != Place::region ||
          apart_ns > reach_ns)
        continue;
      nearest = &sample;
      reach_ns = apart_ns;
    }
  }
  return nearest;
}

}  // namespace callsift
