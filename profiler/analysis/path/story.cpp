#include "profiler/analysis/path/story.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "model/excess.hpp"

namespace callsift {
namespace {

constexpr std::size_t kMostStretches = 8;
constexpr std::size_t kDoings = 2;
constexpr std::uint64_t kPartOfWhole = 50;  // that a thread must hold for a stretch of its own

using Path = std::span<const Sample* const>;

struct Part {
  Path samples;
  std::uint64_t ns = 0;
  bool is_of_one_thread = true;
};

// A thread's run stays whole across briefer ones of others, as when it waits a moment for a lock.
std::vector<Part> parts_of(Path path, std::uint64_t least_ns) {
  std::vector<Part> runs, parts;
  const auto extend = [](Part& part, const Part& next) {
    part.samples = {part.samples.data(), next.samples.data() + next.samples.size()};
    part.ns += next.ns;
  };
  const auto thread_of = [](const Part& part) { return part.samples.front()->thread; };
  for (std::size_t at = 0; at < path.size(); ++at) {
    const Part next{path.subspan(at, 1), path[at]->weight};
    if (runs.size() >= 2 && thread_of(runs.end()[-2]) == thread_of(next) &&
        runs.back().ns * 10 < std::min(runs.end()[-2].ns, least_ns)) {
      extend(runs.end()[-2], runs.back());
      runs.pop_back();
    }
    if (runs.empty() || thread_of(runs.back()) != thread_of(next)) {
      runs.push_back(next);
    } else {
      extend(runs.back(), next);
    }
  }
  for (Part run : runs) {
    run.is_of_one_thread = run.ns >= least_ns;
    if (run.is_of_one_thread || parts.empty() || parts.back().is_of_one_thread) {
      parts.push_back(run);
    } else {
      extend(parts.back(), run);
    }
  }
  // Eight equal turns of a pool are one step of the story, and not eight.
  const auto is_long = [&](const Part& part) { return part.ns >= least_ns; };
  if (std::ranges::count_if(parts, is_long) > std::ptrdiff_t{2 * kMostStretches}) {
    return parts_of(path, least_ns * 3);
  }
  std::erase_if(parts, std::not_fn(is_long));
  return parts;
}

Stretch stretch_of(const Profile& profile, std::span<const OwnSite> sites, const Part& part,
                   Path path) {
  SiteCosts costs(sites);
  std::map<ThreadId, std::uint64_t> threads;
  for (const Sample* sample : part.samples) {
    costs.add(*sample);
    threads[sample->thread] += sample->weight;
  }
  const Sample& first = *part.samples.front();
  Stretch stretch{.start = to_microseconds(excess(first.time_ns, first.weight)),
                  .duration = to_microseconds(part.ns),
                  .doings = costs.leaders(kDoings)};
  std::erase_if(stretch.doings,
                [&](const SiteCost& one) { return one.cost.amount * 20 < stretch.duration; });
  for (const auto& [thread, ns] : threads) stretch.threads.push_back(thread);
  std::ranges::stable_sort(stretch.threads, std::greater(),
                           [&](ThreadId id) { return threads[id]; });
  if (part.is_of_one_thread) stretch.threads.resize(1);
  const Thread& own = profile.threads[stretch.threads.front()];
  // The last samples of a stretch may reach a little past the wake that ended it.
  constexpr std::uint64_t kReachNs = 12'000'000;
  std::size_t end = part.samples.data() + part.samples.size() - path.data();
  while (part.is_of_one_thread && &path[end - 1] != part.samples.data() &&
         path[end - 1]->time_ns + kReachNs > part.samples.back()->time_ns) {
    --end;
  }
  const Path rest = path.subspan(end);
  const auto next = std::ranges::find_if(rest, [&](const Sample* sample) {
    return !part.is_of_one_thread || profile.threads[sample->thread].tid != own.tid;
  });
  if (next != rest.end()) stretch.waiter = (*next)->thread;
  return stretch;
}

}  // namespace

PathStory story_of(const Profile& profile, bool is_whole) {
  const std::vector<OwnSite> sites = own_sites(profile);
  std::vector<const Sample*> path;
  std::array<std::uint64_t, kCauses> ns_by_cause{};
  std::uint64_t whole_ns = 0;
  // What a quicker function would save: not the wakes, nor a wait that another thread ends.
  SiteCosts savable(sites);
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::critical) continue;
    path.push_back(&sample);
    ns_by_cause.at(static_cast<std::size_t>(sample.cause)) += sample.weight;
    whole_ns += sample.weight;
    const bool is_wait_for_another = sample.cause == Cause::waking ||
                                     sample.cause == Cause::thread ||
                                     sample.cause == Cause::unknown ||
                                     (sample.cause == Cause::cpu_queue && sample.object != kNone);
    if (!is_wait_for_another) savable.add(sample);
  }
  PathStory story{.hand_overs = profile.history.hand_overs};
  std::ranges::transform(ns_by_cause, story.by_cause.begin(), to_microseconds);

  std::vector<Part> parts = parts_of(path, std::max<std::uint64_t>(whole_ns / kPartOfWhole, 1));
  std::ranges::stable_sort(parts, std::greater(), &Part::ns);
  parts.resize(std::min(parts.size(), kMostStretches));
  std::ranges::sort(parts, {}, [](const Part& part) { return part.samples.data(); });
  for (const Part& part : parts) story.stretches.push_back(stretch_of(profile, sites, part, path));

  std::vector<FunctionId> functions;
  for (const SiteCost& leader : savable.leaders(kMostGains)) {
    const FunctionId function = leader.site.frame.function;
    if (leader.cost.amount * 100 < to_microseconds(whole_ns) ||
        profile.functions[function].name.starts_with('[')) {
      continue;
    }
    constexpr std::ptrdiff_t kSleepsOfPolling = 5;
    const auto is_its_sleep = [&](const Sample* sample) {
      return sample->cause == Cause::timer && sample->stack == leader.stack;
    };
    story.functions.push_back(
        {leader, {}, std::ranges::count_if(path, is_its_sleep) >= kSleepsOfPolling});
    functions.push_back(function);
  }
  if (!is_whole) return story;
  const std::vector<Gain> gains = gains_of(profile, sites, functions);
  for (std::size_t at = 0; at < gains.size(); ++at) {
    // The recorded path is still there, less what was saved on it.
    const std::uint64_t on_path_ns = story.functions[at].cost.cost.amount * 1000;
    story.functions[at].gain = {std::min(gains[at].if_halved_ns, on_path_ns / 2),
                                std::min(gains[at].at_most_ns, on_path_ns)};
  }
  return story;
}

}  // namespace callsift
