#include "profiler/analysis/waits/lock_waits.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "model/costs.hpp"

namespace callsift {
namespace {

std::vector<StackShare> shares_of(const Profile& profile, const WaitTallies& tallies,
                                  std::size_t depth) {
  using Key = std::vector<std::tuple<FunctionId, FileId, std::uint32_t>>;
  std::map<Key, std::pair<ProgramFrames, WaitTally>> alike;
  for (const auto& [id, more] : tallies) {
    ProgramFrames stack = program_frames(profile, id, depth);
    Key key = {{stack.call, kNone, 0}};
    for (const auto& [function, file, line] : stack.frames) key.emplace_back(function, file, line);
    auto& [kept, sum] = alike[key];
    kept = std::move(stack);
    sum += more;
  }
  std::vector<StackShare> shares;
  shares.reserve(alike.size());
  for (auto& [key, entry] : alike) {
    shares.push_back(
        {std::move(entry.first), to_microseconds(entry.second.ns), entry.second.waits});
  }
  std::ranges::stable_sort(shares, std::greater(), &StackShare::microseconds);
  return shares;
}

}  // namespace

Locks lock_waits(const Profile& profile, std::size_t depth) {
  std::vector<LockWaits> locks;
  for (const LockGroup& group : lock_groups(profile)) {
    WaitTally sum;
    for (const auto& [stack, waiter] : group.waiters) sum += waiter;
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
  std::uint64_t elsewhere_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state == State::blocked && sample.object == kNone) elsewhere_ns += sample.weight;
  }
  return {find_deadlocks(profile, depth), std::move(locks), to_microseconds(elsewhere_ns)};
}

}  // namespace callsift
