#include "profiler/analysis/waits/deadlocks.hpp"

#include <algorithm>
#include <map>

namespace callsift {
namespace {

// The recorder looks at waiting threads from time to time, and notices an ending a little late.
constexpr std::uint64_t kLastLookNs = 250'000'000;

/// For each mutex, the thread that held it to the end while it waited for another.
std::map<WaitObjectId, DeadlockLink> last_holders(const Profile& profile, std::size_t depth) {
  const auto is_at_end = [&](const Sample& sample) {
    return sample.time_ns + kLastLookNs >= profile.threads[sample.thread].end_ns;
  };
  std::vector<const Sample*> last_doings(profile.threads.size());
  std::map<WaitObjectId, const Sample*> last_holdings;
  const auto keep_later = [](const Sample*& kept, const Sample& sample) {
    if (kept == nullptr || sample.time_ns >= kept->time_ns) kept = &sample;
  };
  for (const Sample& sample : profile.samples) {
    if (sample.count == 0) continue;
    if (sample.state == State::holding && sample.object != kNone &&
        profile.wait_objects[sample.object].kind == WaitKind::mutex) {
      keep_later(last_holdings[sample.object], sample);
    } else if (sample.state == State::running || sample.state == State::blocked) {
      keep_later(last_doings[sample.thread], sample);
    }
  }

  std::map<WaitObjectId, DeadlockLink> links;
  for (const auto& [object, holding] : last_holdings) {
    const Sample* wait = last_doings[holding->thread];
    if (wait == nullptr || wait->state != State::blocked || wait->object == kNone) continue;
    if (wait->stack != holding->stack || !is_at_end(*wait) || !is_at_end(*holding)) continue;
    links[object] = {holding->thread, program_frames(profile, wait->stack, depth), object,
                     wait->object};
  }
  return links;
}

}  // namespace

std::vector<Deadlock> find_deadlocks(const Profile& profile, std::size_t depth) {
  std::map<WaitObjectId, DeadlockLink> links = last_holders(profile, depth);
  std::vector<Deadlock> deadlocks;
  while (!links.empty()) {
    Deadlock chain;
    for (auto next = links.begin(); next != links.end(); next = links.find(chain.back().wants)) {
      chain.push_back(next->second);
      links.erase(next);
    }
    // Threads that only queue behind the cycle come before it.
    const auto cycle = std::ranges::find(chain, chain.back().wants, &DeadlockLink::holds);
    if (cycle != chain.end()) deadlocks.emplace_back(cycle, chain.end());
  }
  return deadlocks;
}

}  // namespace callsift
