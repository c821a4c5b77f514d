#include "profiler/analysis/waits/lock_waits.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "model/costs.hpp"

namespace callsift {
namespace {

std::vector<StackShare> shares_of(const Profile& profile, const WaitTallies& tallies,
                                  std::size_t depth) {
  std::map<ProgramFrames::Key, std::pair<ProgramFrames, WaitTally>> alike;
  for (const auto& [id, more] : tallies) {
    ProgramFrames stack = program_frames(profile, id, depth);
    auto& [kept, sum] = alike[stack.key()];
    kept = std::move(stack);
    sum += more;
  }
  std::vector<StackShare> shares;
  shares.reserve(alike.size());
  for (auto& [key, entry] : alike) {
    shares.push_back(
        {std::move(entry.first), to_microseconds(entry.second.ns), entry.second.waits});
    for (const ThreadId thread : entry.second.threads) {
      shares.back().processes.insert(profile.threads[thread].process);
    }
  }
  std::ranges::stable_sort(shares, std::greater(), &StackShare::microseconds);
  return shares;
}

}  // namespace

Locks lock_waits(const Profile& profile, std::size_t usual_depth) {
  std::vector<LockWaits> locks;
  std::uint64_t listed_ns = 0;
  for (const LockGroup& group : lock_groups(profile)) {
    if (group.kind.word == "signal") continue;  // an event like any other that ends a `poll`
    // A program's own lock has layers of its own code above the call that waits.
    constexpr std::size_t kDepthOfOwnLock = 8;
    const std::size_t depth =
        std::max(usual_depth, group.kind.word == "process_lock" ? kDepthOfOwnLock : 0);
    WaitTally sum;
    for (const auto& [stack, waiter] : group.waiters) sum += waiter;
    listed_ns += sum.ns;
    locks.push_back({*group.objects.begin(), group.identity, group.objects.size(), group.kind,
                     to_microseconds(sum.ns), sum.waits, sum.threads.size(),
                     shares_of(profile, group.waiters, depth),
                     shares_of(profile, group.releasers, depth),
                     shares_of(profile, group.blocked_holders, depth),
                     shares_of(profile, group.foreign_holders, depth)});
    // OpenMP wakes unseen. There the recorder blames the one thread at work, blocked or not.
    LockWaits& lock = locks.back();
    if (lock.kind.word.starts_with("openmp") && lock.releasers.empty()) {
      lock.releasers.swap(lock.blocked_holders);
    }
  }
  std::ranges::stable_sort(locks, {}, [](const LockWaits& lock) {
    return std::pair(lock.kind.role, ~lock.microseconds);
  });
  std::uint64_t blocked_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state == State::blocked) blocked_ns += sample.weight;
  }
  return {find_deadlocks(profile, usual_depth), std::move(locks),
          to_microseconds(blocked_ns - listed_ns)};
}

}  // namespace callsift
