#include "profiler/analysis/waits/thread_lives.hpp"

#include <algorithm>
#include <functional>

#include "model/identities.hpp"
#include "model/notes/make_note.hpp"

namespace callsift {
namespace {

ThreadLife life_of(ThreadId id, const Thread& thread) {
  ThreadLife life{.thread = id,
                  .running = to_microseconds(thread.running_ns),
                  .runnable = to_microseconds(thread.runnable_ns),
                  .voluntary_switches = thread.voluntary_switches,
                  .involuntary_switches = thread.involuntary_switches};
  // The counts and the two times come from different clocks, read at slightly different moments.
  const std::uint64_t span_ns = thread.end_ns - std::min(thread.start_ns, thread.end_ns);
  life.lifetime = std::max(to_microseconds(span_ns), life.running + life.runnable);
  life.blocked = life.lifetime - life.running - life.runnable;
  return life;
}

std::uint64_t amount_of(const ThreadLife& life, const Metric& metric) {
  if (!is_in_lives(metric)) return life.sampled.amount;
  const auto part = [&](State state, std::uint64_t amount) {
    return metric.adds(state) ? amount : 0;
  };
  return part(State::running, life.running) + part(State::blocked, life.blocked) +
         part(State::runnable, life.runnable) +
         part(State::voluntary_switches, life.voluntary_switches) +
         part(State::involuntary_switches, life.involuntary_switches);
}

bool mostly_waited(const Profile& profile) {
  constexpr std::uint64_t kBlinkNs = 200'000'000;  // below this, starting up is most of a run
  // A server's workers may have been left out.
  const auto leaves_out = [](const Note& note) { return is_of(note, "earlier_children"); };
  if (std::ranges::any_of(profile.notes, leaves_out)) return false;
  // What short processes took is known only at the end.
  if (!profile.run.finished && profile.processes.size() > 1) return false;
  std::uint64_t sampled_ns = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state == State::running) sampled_ns += sample.weight;
  }
  std::uint64_t counted_ns = 0;
  for (const Thread& thread : profile.threads) counted_ns += thread.running_ns + thread.runnable_ns;
  const std::uint64_t duration_ns = profile.run.duration_ns;
  return duration_ns >= kBlinkNs && std::max(sampled_ns, counted_ns) < duration_ns / 2;
}

}  // namespace

std::vector<ThreadLife> thread_lives(const Profile& profile, const Metric& order) {
  std::vector<ThreadLife> lives;
  lives.reserve(profile.threads.size());
  for (ThreadId id = 0; id < profile.threads.size(); ++id) {
    lives.push_back(life_of(id, profile.threads[id]));
  }
  for (const StackCost& entry : stack_costs(profile, order)) {
    lives[entry.thread].sampled += entry.cost;
  }
  std::ranges::stable_sort(lives, std::greater(),
                           [&](const ThreadLife& life) { return amount_of(life, order); });
  return lives;
}

Overview overview_of(const Profile& profile) {
  ThreadLife sum;
  for (const ThreadLife& life : thread_lives(profile, metrics_of(profile).front())) {
    sum.sampled += life.sampled;
    sum.lifetime += life.lifetime;
    sum.running += life.running;
    sum.blocked += life.blocked;
    sum.runnable += life.runnable;
    sum.voluntary_switches += life.voluntary_switches;
    sum.involuntary_switches += life.involuntary_switches;
  }
  return {sum, thread_identities(profile).distinct, process_identities(profile).distinct,
          mostly_waited(profile)};
}

}  // namespace callsift
