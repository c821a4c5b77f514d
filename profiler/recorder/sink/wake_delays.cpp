#include "profiler/recorder/sink/wake_delays.hpp"

#include <algorithm>

namespace callsift {
namespace {

// The machine's load changes, so old values fade.
void average_in(double& mean, double value, std::uint64_t count) {
  constexpr std::uint64_t kRemembered = 200;
  mean += (value - mean) / static_cast<double>(std::min(count, kRemembered));
}

// A wake is prompt, or waits out another thread's whole turn. So the rest is most likely to belong
// to one that is known to have been late, or that took about that much longer than usual.
double claim_of(const WakeDelay& wait, double rest) {
  constexpr double kOddsOfKnownDelay = 8;
  constexpr double kOddsOfUsualLength = 0.05;
  const double room = std::min(wait.most - wait.estimate, rest);
  const double overrun = std::clamp(wait.overrun - wait.estimate, 0.0, std::max(room, 0.0));
  return (overrun + kOddsOfUsualLength * room) * (wait.least > 0 ? kOddsOfKnownDelay : 1);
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

void divide_delays(Delays delays, std::span<WakeDelay> waits) {
  const double turns = static_cast<double>(waits.size()) + delays.other_turns;
  double least = 0;
  for (const WakeDelay& wait : waits) least += std::min(wait.least, wait.most);
  const double believed = least > delays.sum ? delays.sum / least : 1;
  const double prompt = std::min((delays.sum - least * believed) / turns, kLongestPromptWakeNs);
  double rest = delays.sum - prompt * delays.other_turns;
  for (WakeDelay& wait : waits) {
    wait.estimate = std::min(std::min(wait.least, wait.most) * believed + prompt, wait.most);
    rest -= wait.estimate;
  }

  // A wait that cannot take its whole share leaves the difference for another pass.
  double others = delays.other_turns > 0 ? delays.room_for_others : 0;
  for (int pass = 0; pass < 3 && rest > 1; ++pass) {
    const double claim_of_others = std::min(others, rest);
    double claims = claim_of_others;
    for (const WakeDelay& wait : waits) claims += claim_of(wait, rest);
    if (claims <= 0) return;
    const double divided = rest;
    const double to_others = std::min(divided * claim_of_others / claims, others);
    others -= to_others;
    rest -= to_others;
    for (WakeDelay& wait : waits) {
      const double room = wait.most - wait.estimate;
      const double part = std::min(divided * claim_of(wait, divided) / claims, room);
      // It had all that it has room for, or none, with the odds that give this part on average.
      if (pass == 0) wait.variance = part * (std::min(divided, room) - part);
      wait.estimate += part;
      rest -= part;
    }
  }
}

}  // namespace callsift
