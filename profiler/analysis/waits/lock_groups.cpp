#include "profiler/analysis/waits/lock_groups.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "profiler/analysis/waits/late_objects.hpp"
#include "profiler/analysis/waits/program_frames.hpp"

namespace callsift {
namespace {

// So few samples, weighed up, say how much the code waited, and little of the object that they met.
constexpr std::uint64_t kFewSamples = 4;
constexpr std::size_t kSmallestCrowd = 8;

/// A process, a kind of object, and the line of the program's own code.
using Site = std::tuple<ProcessId, std::string_view, FunctionId, std::uint32_t>;

/// For each object, the one that stands for it. A look that misses the wrapper's call sees only the
/// futex at the start of a mutex.
std::vector<WaitObjectId> true_objects(const Profile& profile) {
  const std::vector<WaitObject>& objects = profile.wait_objects;
  std::map<std::pair<ProcessId, std::uint64_t>, WaitObjectId> mutexes;
  for (WaitObjectId id = 0; id < objects.size(); ++id) {
    if (objects[id].kind == WaitKind::mutex) {
      mutexes[{objects[id].process, objects[id].address}] = id;
    }
  }
  std::vector<WaitObjectId> ids(objects.size());
  for (WaitObjectId id = 0; id < objects.size(); ++id) {
    const auto mutex = mutexes.find({objects[id].process, objects[id].address});
    const bool may_be_inside = objects[id].kind == WaitKind::futex && objects[id].address != 0;
    ids[id] = may_be_inside && mutex != mutexes.end() ? mutex->second : id;
  }
  return ids;
}

std::map<WaitObjectId, LockGroup> tally_objects(const Profile& profile) {
  const std::vector<WaitObjectId> ids = true_objects(profile);
  std::map<WaitObjectId, LockGroup> objects;
  const LateObjects late(profile, [&](const WaitObject& object, StackId stack) {
    return object.kind == WaitKind::signal && is_under_locking(profile, stack);
  });
  for (const Sample& sample : profile.samples) {
    const WaitObjectId id = late.object_of(sample);
    if (id == kNone || is_io(profile.wait_objects[id].kind)) continue;
    LockGroup& object = objects[ids[id]];
    object.objects.insert(ids[id]);
    if (sample.state == State::blocked) {
      object.waiters[sample.stack] += {sample.weight, 0, sample.count, {sample.thread}};
    } else if (sample.state == State::voluntary_switches) {
      object.waiters[sample.stack] += {0, sample.weight, 0, {sample.thread}};
    } else if (sample.state == State::waking) {
      object.releasers[sample.stack] += {.ns = sample.weight,
                                         .threads = {sample.thread},
                                         .asleep_ns = sample.in_kernel ? sample.weight : 0};
      object.is_released_by_taker |= sample.cause == Cause::thread;
    } else if (sample.state == State::holding) {
      const WaitObject& held = profile.wait_objects[id];
      const bool is_foreign =
          held.is_shared || profile.threads[sample.thread].process != held.process;
      (is_foreign ? object.foreign_holders : object.blocked_holders)[sample.stack] +=
          {.ns = sample.weight, .threads = {sample.thread}};
    }
  }
  return objects;
}

void absorb(LockGroup& group, const LockGroup& other) {
  group.objects.insert(other.objects.begin(), other.objects.end());
  for (const auto list : {&LockGroup::waiters, &LockGroup::releasers, &LockGroup::blocked_holders,
                          &LockGroup::foreign_holders}) {
    for (const auto& [stack, tally] : other.*list) (group.*list)[stack] += tally;
  }
}

class Grouper {
 public:
  explicit Grouper(const Profile& profile) : profile_(profile) {}

  std::vector<LockGroup> groups() && {
    for (auto& [id, object] : tally_objects(profile_)) sort_in(std::move(object));
    for (auto& parts : by_shared_sites(std::move(parked_))) join(parts, LockIdentity::unknown);
    for (auto& parts : by_shared_sites(std::move(seldom_))) {
      if (parts.size() >= kSmallestCrowd) {
        join(parts, LockIdentity::crowd);
      } else {
        std::ranges::move(parts, std::back_inserter(groups_));
      }
    }
    adopt_lone_releasers();
    return std::move(groups_);
  }

 private:
  const WaitObject& object_of(const LockGroup& group) const {
    return profile_.wait_objects[*group.objects.begin()];
  }

  Site site_of(const LockGroup& group, StackId stack, std::string_view kind) const {
    const SourceFrame frame = program_frames(profile_, stack, 1).frames.at(0);
    return {object_of(group).is_shared ? kNone : object_of(group).process, kind, frame.function,
            frame.line};
  }

  void sort_in(LockGroup object) {
    const WaitObject& recorded = object_of(object);
    if (object.waiters.empty()) {
      if (recorded.symbol.empty()) unwaited_.push_back(std::move(object));
      return;
    }
    WaitTally sum;
    std::uint64_t longest_ns = 0;
    for (const auto& [stack, waiter] : object.waiters) {
      sum += waiter;
      longest_ns = std::max(longest_ns, waiter.ns);
    }
    // The main waiters decide the kind: a pool is idle even if its owner waited for it to start.
    std::vector<StackId> stacks;
    for (const auto& [stack, waiter] : object.waiters) {
      if (waiter.ns >= longest_ns / 4) stacks.push_back(stack);
    }
    const auto is_for_lock = [&](const auto& waiter) {
      return is_under_locking(profile_, waiter.first);
    };
    if (recorded.is_shared && !object.is_released_by_taker &&
        (recorded.kind == WaitKind::signal || recorded.kind == WaitKind::semaphore) &&
        std::ranges::any_of(object.waiters, is_for_lock)) {
      return split_by_kind(object);
    }
    if (parks_thread(profile_, stacks.front())) {
      // Each thread in a queue wakes the next, which has waited for all those before it too.
      for (auto& [stack, releaser] : object.releasers) releaser.ns -= releaser.asleep_ns;
      if (recorded.kind == WaitKind::futex) return split_by_kind(object);
    }
    object.kind = lock_kind(profile_, recorded.kind, stacks);
    if (object.is_released_by_taker) object.kind.role = WaitRole::lock;
    const bool is_seldom =
        recorded.symbol.empty() && recorded.name.empty() && sum.samples <= kFewSamples;
    (is_seldom ? seldom_ : groups_).push_back(std::move(object));
  }

  void split_by_kind(const LockGroup& futex) {
    const WaitObject& recorded = object_of(futex);
    std::map<std::string_view, LockGroup> parts;
    for (const auto& [stack, waiter] : futex.waiters) {
      const LockKind kind = recorded.is_shared ? shared_lock_kind(profile_, recorded.kind, stack)
                                               : lock_kind(profile_, WaitKind::futex, {&stack, 1});
      LockGroup& part = parts[kind.word];
      part.objects = futex.objects;
      part.kind = kind;
      part.waiters[stack] = waiter;
    }
    for (const auto& [stack, releaser] : futex.releasers) {
      const bool is_event = recorded.is_shared
                                ? parts.size() > 1 && !is_under_locking(profile_, stack)
                                : announces_event(profile_, stack);
      const auto woken = std::ranges::find_if(parts, [&](const auto& part) {
        return (part.second.kind.role == WaitRole::idle) == is_event;
      });
      if (woken != parts.end()) woken->second.releasers[stack] = releaser;
    }
    for (auto& [word, part] : parts) parked_.push_back(std::move(part));
  }

  /// Those that one line of code waited for, or released, come together, and so on from each.
  std::vector<std::vector<LockGroup>> by_shared_sites(std::vector<LockGroup> parts) const {
    std::vector<std::size_t> leaders(parts.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    const auto leader_of = [&](std::size_t part) {
      while (leaders[part] != part) part = leaders[part] = leaders[leaders[part]];
      return part;
    };
    std::map<Site, std::size_t> first_at;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (const WaitTallies* stacks : {&parts[part].waiters, &parts[part].releasers}) {
        for (const auto& [stack, tally] : *stacks) {
          const Site site = site_of(parts[part], stack, parts[part].kind.word);
          const std::size_t leader = leader_of(first_at.try_emplace(site, part).first->second);
          leaders[leader_of(part)] = leader;
        }
      }
    }
    std::vector<std::vector<LockGroup>> sets(parts.size());
    for (std::size_t part = 0; part < parts.size(); ++part) {
      sets[leader_of(part)].push_back(std::move(parts[part]));
    }
    std::erase_if(sets, [](const auto& set) { return set.empty(); });
    return sets;
  }

  void join(const std::vector<LockGroup>& parts, LockIdentity identity) {
    LockGroup whole{.identity = identity, .kind = parts.front().kind};
    for (const LockGroup& part : parts) absorb(whole, part);
    groups_.push_back(std::move(whole));
  }

  /// Waits and releases are sampled apart, so in a crowd they seldom meet on one object. A release
  /// goes to the crowd that the same code was seen to release, or else to the only one of its kind.
  void adopt_lone_releasers() {
    std::map<Site, LockGroup*> crowd_released_at;
    std::multimap<std::pair<ProcessId, WaitKind>, LockGroup*> crowds;
    for (LockGroup& group : groups_) {
      const bool is_crowd = group.identity == LockIdentity::crowd;
      if (is_crowd)
        crowds.emplace(std::pair(object_of(group).process, object_of(group).kind), &group);
      for (const auto& [stack, releaser] : group.releasers) {
        LockGroup*& crowd = crowd_released_at[site_of(group, stack, "")];
        if (is_crowd) crowd = &group;
      }
    }
    for (const LockGroup& lone : unwaited_) {
      const std::pair kind(object_of(lone).process, object_of(lone).kind);
      LockGroup* const only = crowds.count(kind) == 1 ? crowds.find(kind)->second : nullptr;
      for (const auto& [stack, releaser] : lone.releasers) {
        const auto known = crowd_released_at.find(site_of(lone, stack, ""));
        LockGroup* crowd = known != crowd_released_at.end() ? known->second : only;
        if (crowd != nullptr) crowd->releasers[stack] += releaser;
      }
    }
  }

  const Profile& profile_;
  std::vector<LockGroup> groups_, parked_, seldom_, unwaited_;
};

}  // namespace

WaitTally& WaitTally::operator+=(const WaitTally& other) {
  ns += other.ns;
  waits += other.waits;
  samples += other.samples;
  asleep_ns += other.asleep_ns;
  threads.insert(other.threads.begin(), other.threads.end());
  return *this;
}

std::vector<LockGroup> lock_groups(const Profile& profile) { return Grouper(profile).groups(); }

}  // namespace callsift
