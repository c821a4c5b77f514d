#include "profiler/recorder/sink/wake_history.hpp"

#include <algorithm>

namespace callsift {
namespace {

// The machine's load changes, so old values fade.
void average_in(double& mean, double value, std::uint64_t count) {
  constexpr std::uint64_t kRemembered = 200;
  mean += (value - mean) / static_cast<double>(std::min(count, kRemembered));
}

}  // namespace

double WakeHistory::add_call(StackId stack, double duration_ns) {
  Calls& calls = calls_[stack];
  calls.latest_ns.at(calls.count++ % calls.latest_ns.size()) = static_cast<float>(duration_ns);
  auto sorted = calls.latest_ns;
  const auto known = std::span(sorted).first(std::min<std::size_t>(calls.count, sorted.size()));
  std::ranges::sort(known);
  const double overrun_ns = std::max(duration_ns - known[known.size() / 4], 0.0);
  average_in(calls.mean_overrun_ns, overrun_ns, calls.count);
  return overrun_ns;
}

void WakeHistory::add_delay(const WakeDelay& delay) {
  average_in(mean_delay_ns_, delay.estimate, ++delays_);
  average_in(mean_square_, delay.estimate * delay.estimate + delay.variance, delays_);
}

void WakeHistory::guess(StackId stack, WakeDelay& delay) const {
  const double prompt_ns = std::min(mean_delay_ns_, kUsualPromptWakeNs);
  const double overrun_ns = calls_.at(stack).mean_overrun_ns;
  const double part = overrun_ns > 0 ? std::min((mean_delay_ns_ - prompt_ns) / overrun_ns, 1.0) : 0;
  delay.estimate = std::min(std::max(part * delay.overrun, delay.least) + prompt_ns, delay.most);
  delay.variance = std::min(mean_square_, delay.most * delay.most / 4);
}

}  // namespace callsift
