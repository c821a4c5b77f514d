#include "profiler/analysis/path/families.hpp"

#include <algorithm>
#include <utility>

namespace callsift {
namespace {

constexpr std::uint64_t kNoticedWithinNs = 200'000'000;

}  // namespace

Families::Families(const Profile& profile) : profile_(profile) {
  std::map<std::pair<const Life*, std::uint32_t>, ThreadId> latest;  // by tid
  for (ThreadId id = 0; id < profile.threads.size(); ++id) {
    const Thread& thread = profile.threads[id];
    const Process& process = profile.processes[thread.process];
    Life& life = lives_[{process.rank, process.pid, process.pid_reuse}];
    lives_of_.push_back(&life);
    const auto [entry, is_new] = latest.try_emplace({&life, thread.tid}, id);
    earlier_.push_back(is_new ? kNone : std::exchange(entry->second, id));
    if (thread.tid == process.pid) life.first_threads.push_back(id);
    if (thread.tid == process.pid || life.ender == kNone) life.ender = id;
    life.start_ns = std::min(life.start_ns, thread.start_ns);
    life.end_ns = std::max(life.end_ns, thread.end_ns);
  }
  // The first thread may have left by `pthread_exit`.
  for (ThreadId id = 0; id < profile.threads.size(); ++id) {
    Life& life = *lives_of_[id];
    if (profile.threads[id].end_ns == life.end_ns &&
        profile.threads[life.ender].end_ns + kNoticedWithinNs / 10 < life.end_ns) {
      life.ender = id;
    }
  }
  // Its other threads seem to go on until the recorder notices.
  for (const Link& link : profile.history.links) {
    if (link.kind != LinkKind::exit) continue;
    lives_of_[link.thread]->ender = link.thread;
    lives_of_[link.thread]->end_ns = profile.threads[link.thread].end_ns;
  }
  find_parents();
  for (const auto& [key, life] : lives_) by_end_.push_back(&life);
  std::ranges::stable_sort(by_end_, {}, &Life::end_ns);
}

void Families::find_parents() {
  for (auto& [key, life] : lives_) {
    const ThreadId first = life.first_threads.empty() ? life.ender : life.first_threads.front();
    const Process& process = profile_.processes[profile_.threads[first].process];
    for (auto other = lives_.lower_bound({process.rank, process.parent_pid, 0});
         other != lives_.end() && other->first <= Key{process.rank, process.parent_pid, UINT32_MAX};
         ++other) {
      if (other->second.start_ns <= life.start_ns && &other->second != &life) {
        life.parent = &other->second;
      }
    }
  }
}

bool Families::descends_from(const Life& life, const Life& ancestor) {
  constexpr int kMostGenerations = 100;  // a damaged file may hold a cycle
  const Life* above = life.parent;
  for (int step = 0; above != nullptr && above != &ancestor && step < kMostGenerations; ++step) {
    above = above->parent;
  }
  return above == &ancestor;
}

ThreadId Families::first_thread_at(const Life& life, std::uint64_t time_ns) const {
  const auto later = std::ranges::partition_point(
      life.first_threads, [&](ThreadId id) { return profile_.threads[id].start_ns <= time_ns; });
  return later == life.first_threads.begin() ? kNone : *std::prev(later);
}

ThreadId Families::creator_of(ThreadId thread) const {
  const Life& life = life_of(thread);
  const std::uint64_t start_ns = profile_.threads[thread].start_ns;
  const ThreadId first = first_thread_at(life, start_ns);
  if (first != kNone && first != thread) return first;
  if (life.parent != nullptr) return first_thread_at(*life.parent, start_ns);
  // Runs that were merged follow each other.
  const auto later = std::ranges::upper_bound(by_end_, start_ns, {}, &Life::end_ns);
  return later == by_end_.begin() ? kNone : (*std::prev(later))->ender;
}

ThreadId Families::last_thread() const {
  if (by_end_.empty()) return kNone;
  // Children that outlive the program seem to end a moment after it.
  const Life* last = by_end_.back();
  const std::uint64_t end_ns = std::min(last->end_ns, profile_.run.duration_ns);
  for (std::size_t step = 0; step < lives_.size() && last->parent != nullptr; ++step) {
    if (profile_.run.finished && last->parent->end_ns + kNoticedWithinNs < end_ns) break;
    last = last->parent;
  }
  return last->ender;
}

}  // namespace callsift
