#include "profiler/recorder/sink/wake_delays.hpp"

#include <algorithm>

namespace callsift {
namespace {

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
