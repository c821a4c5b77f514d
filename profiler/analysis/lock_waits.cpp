#include "profiler/analysis/lock_waits.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "formats/metric.hpp"

namespace callsift {
namespace {

struct Tally {
  std::uint64_t ns = 0;
  std::uint64_t waits = 0;
};

using Tallies = std::map<StackId, Tally>;

struct ObjectTallies {
  Tallies waiters, releasers, blocked_holders;
  std::set<ThreadId> threads;
};

std::map<WaitObjectId, ObjectTallies> tally(const Profile& profile) {
  std::map<WaitObjectId, ObjectTallies> objects;
  for (const Sample& sample : profile.samples) {
    if (sample.object == kNone) continue;
    ObjectTallies& object = objects[sample.object];
    if (sample.state == State::blocked || sample.state == State::voluntary_switches) {
      Tally& waiter = object.waiters[sample.stack];
      (sample.state == State::blocked ? waiter.ns : waiter.waits) += sample.weight;
      object.threads.insert(sample.thread);
    } else if (sample.state == State::waking) {
      object.releasers[sample.stack].ns += sample.weight;
    } else if (sample.state == State::holding) {
      object.blocked_holders[sample.stack].ns += sample.weight;
    }
  }
  return objects;
}

std::vector<StackShare> shares_of(const Profile& profile, const Tallies& tallies,
                                  std::size_t depth) {
  using Key = std::vector<std::tuple<FunctionId, FileId, std::uint32_t>>;
  std::map<Key, std::pair<OwnStack, Tally>> alike;
  for (const auto& [id, more] : tallies) {
    OwnStack stack = own_stack(profile, id, depth);
    Key key = {{stack.call, kNone, 0}};
    for (const auto& [function, file, line] : stack.frames) key.emplace_back(function, file, line);
    auto& [kept, sum] = alike[key];
    kept = std::move(stack);
    sum = {sum.ns + more.ns, sum.waits + more.waits};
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

std::vector<LockWaits> lock_waits(const Profile& profile, std::size_t depth) {
  std::vector<LockWaits> locks;
  for (const auto& [object, tallies] : tally(profile)) {
    if (tallies.waiters.empty()) continue;
    Tally sum;
    std::uint64_t longest_ns = 0;
    for (const auto& [stack, waiter] : tallies.waiters) {
      sum = {sum.ns + waiter.ns, sum.waits + waiter.waits};
      longest_ns = std::max(longest_ns, waiter.ns);
    }
    // The main waiters decide the kind: a pool is idle even if its owner waited for it to start.
    std::vector<StackId> stacks;
    for (const auto& [stack, waiter] : tallies.waiters) {
      if (waiter.ns >= longest_ns / 4) stacks.push_back(stack);
    }
    locks.push_back({object, lock_kind(profile, profile.wait_objects[object].kind, stacks),
                     to_microseconds(sum.ns), sum.waits, tallies.threads.size(),
                     shares_of(profile, tallies.waiters, depth),
                     shares_of(profile, tallies.releasers, depth),
                     shares_of(profile, tallies.blocked_holders, depth)});
    // OpenMP wakes unseen. There the recorder blames the one thread at work, blocked or not.
    LockWaits& lock = locks.back();
    if (lock.kind.word.starts_with("openmp") && lock.releasers.empty()) {
      lock.releasers.swap(lock.blocked_holders);
    }
  }
  std::ranges::stable_sort(locks, {}, [](const LockWaits& lock) {
    return std::pair(lock.kind.role, ~lock.microseconds);
  });
  return locks;
}

}  // namespace callsift
