#include "profiler/analysis/path/dependencies.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/excess.hpp"

namespace callsift {
namespace {

constexpr std::uint64_t kMillisecondNs = 1'000'000;
constexpr std::uint64_t kPromptWakeNs = 50'000;
// Two paths that differ by less than this part of their length are taken for equal.
constexpr std::uint64_t kPartOfPast = 100;

// They are mostly in order already.
template <typename Entry>
void sort_by_time(std::vector<Entry>& entries) {
  if (!std::ranges::is_sorted(entries, {}, &Entry::time_ns)) {
    std::ranges::stable_sort(entries, {}, &Entry::time_ns);
  }
}

// A long wait comes in pieces, of which only the last knows what ended it.
void order_waits(std::vector<WholeWait>& waits) {
  std::ranges::stable_sort(waits, {}, &WholeWait::end_ns);
  for (std::size_t at = waits.size(); at-- > 1;) {
    WholeWait &earlier = waits[at - 1], &later = waits[at];
    later.begin_ns = std::max(later.begin_ns, earlier.end_ns);
    if (earlier.cause == Cause::unknown && earlier.sample->stack == later.sample->stack &&
        later.begin_ns - earlier.end_ns < kPromptWakeNs) {
      earlier.cause = later.cause;
    }
  }
}

bool goes_on(const std::vector<WholeWait>& waits, std::size_t at) {
  return at + 1 < waits.size() && waits[at + 1].sample->stack == waits[at].sample->stack &&
         waits[at + 1].begin_ns - waits[at].end_ns < kPromptWakeNs;
}

// A wait that a timeout or a signal breaks off, and that is begun again at once, is one wait.
void join_repeated_waits(Strand& strand) {
  const std::vector<WholeWait>& waits = strand.waits;
  std::uint64_t floor_ns = 0;
  for (Link& link : strand.links) {
    const std::uint64_t earliest_ns = std::exchange(floor_ns, link.time_ns);
    auto wait = std::ranges::upper_bound(waits, link.time_ns, {}, &WholeWait::end_ns);
    if (!was_waited_for(link) || wait == waits.begin() || (--wait)->end_ns <= link.began_ns)
      continue;
    for (; wait != waits.begin() && wait[-1].end_ns > earliest_ns; --wait) {
      const WholeWait& earlier = wait[-1];
      const std::uint64_t gap_ns = wait->begin_ns - earlier.end_ns;
      if (earlier.sample->stack != wait->sample->stack ||
          gap_ns > (earlier.end_ns - earlier.begin_ns) / 50)
        break;
      link.began_ns = std::min(link.began_ns, std::max(earlier.begin_ns, earliest_ns));
    }
  }
}

// The start of the sleep in which `link`'s thread slept through the other's end, if that is one of
// a row with which it polled for it.
std::optional<std::uint64_t> polling_since(const std::vector<WholeWait>& waits, const Link& link) {
  const auto later = std::ranges::upper_bound(waits, link.time_ns, {}, &WholeWait::end_ns);
  if (later - waits.begin() < 2) return std::nullopt;
  const WholeWait &last = later[-1], &before = later[-2];
  const std::uint64_t gap_ns = std::max(2 * kMillisecondNs, (last.end_ns - last.begin_ns) / 3);
  const bool polled = last.cause == Cause::timer && last.begin_ns < link.from_ns &&
                      excess(link.began_ns, last.end_ns) < gap_ns &&
                      before.sample->stack == last.sample->stack && before.end_ns < last.begin_ns &&
                      last.begin_ns - before.end_ns < gap_ns;
  return polled ? std::optional(last.begin_ns) : std::nullopt;
}

}  // namespace

std::span<const Estimate> Strand::estimates_in(std::uint64_t after_ns,
                                               std::uint64_t until_ns) const {
  const auto first = std::ranges::upper_bound(estimates, after_ns, {}, &Estimate::time_ns);
  return {first,
          std::ranges::upper_bound(first, estimates.end(), until_ns, {}, &Estimate::time_ns)};
}

// Where only looks saw a wait, its link may seem to begin a little early.
bool Strand::has_link_for(const WholeWait& wait) const {
  const auto next = std::ranges::lower_bound(links, wait.end_ns, {}, &Link::time_ns);
  return next != links.end() && next->began_ns < std::midpoint(wait.begin_ns, wait.end_ns);
}

Dependencies::Dependencies(const Profile& profile)
    : profile_(profile), strands_(profile.threads.size()) {
  add_samples();
  for (const Link& link : profile.history.links) add_recorded(link);
  for (ThreadId thread = 0; thread < strands_.size(); ++thread) {
    std::vector<Link>& links = strands_[thread].links;
    sort_by_time(links);
    add_ends_that_woke(thread);
    add_start(thread);
    sort_by_time(links);
    join_repeated_waits(strands_[thread]);
    judge_ends(thread);
  }
  for (Strand& strand : strands_) {
    for (Link& link : strand.links) {
      if (link.kind == LinkKind::start) place_start(link);
      if (is_chance_meeting(link)) link.kind = LinkKind::detour;
    }
  }
  if (!profile.run.finished) follow_unfinished_waits();
}

void Dependencies::add_samples() {
  const std::vector<Sample>& timed = profile_.history.samples;
  for (const Sample& sample : timed.empty() ? profile_.samples : timed) {
    if (sample.state > State::runnable) continue;
    Strand& strand = strands_[sample.thread];
    if (is_whole_wait(sample)) {
      strand.waits.push_back(
          {excess(sample.time_ns, sample.weight), sample.time_ns, &sample, sample.cause});
    } else if (sample.count > 0) {
      strand.estimates.push_back({sample.time_ns, &sample});
    } else if (is_label(profile_, sample.stack)) {
      strand.remainders.push_back(&sample);
    } else {  // a process's start or exit, which is noticed late
      const Thread& thread = profile_.threads[sample.thread];
      strand.estimates.push_back({std::min(sample.time_ns, thread.end_ns), &sample});
    }
  }
  for (Strand& strand : strands_) {
    order_waits(strand.waits);
    sort_by_time(strand.estimates);
    std::uint64_t running_ns = 0, runnable_ns = 0;
    for (Estimate& estimate : strand.estimates) {
      const Sample& sample = *estimate.sample;
      estimate.running_ns = running_ns += sample.state == State::running ? sample.weight : 0;
      estimate.runnable_ns = runnable_ns += sample.state == State::runnable ? sample.weight : 0;
    }
  }
}

void Dependencies::add_recorded(Link link) {
  if (link.kind == LinkKind::exit) return;
  const Families::Life& other = families_.life_of(link.from);
  if (link.kind == LinkKind::end && &other != &families_.life_of(link.thread)) {
    // The recorder notices a killed process late. One that lived on had only been stopped.
    if (other.end_ns > link.time_ns + 300 * kMillisecondNs) return;
    // After its last instruction, a process is taken down. Its parent waits for that too. Long
    // after that, a slow call was only held up.
    const bool has_waited = link.time_ns - link.began_ns >
                            std::max(4 * kPromptWakeNs, excess(link.began_ns, other.end_ns) / 2);
    link.from = other.ender;
    link.delay_ns = has_waited ? kPromptWakeNs : 0;
    link.from_ns =
        has_waited ? link.time_ns - link.delay_ns : std::min(other.end_ns, link.began_ns);
  } else if (link.kind == LinkKind::end) {
    link.from_ns = std::min(link.from_ns, profile_.threads[link.from].end_ns);
  }
  // The recorder knew the thread by its number, which it keeps through an `exec`.
  while (link.from_ns < profile_.threads[link.from].start_ns &&
         families_.earlier_entry(link.from) != kNone) {
    link.from = families_.earlier_entry(link.from);
  }
  if (link.kind == LinkKind::start) {
    if (families_.earlier_entry(link.thread) != kNone) return;
    // It has run since its birth, in the loader if it is a program.
    link.time_ns = link.began_ns = std::min(link.time_ns, profile_.threads[link.thread].start_ns);
    link.delay_ns = 0;
  }
  strands_[link.thread].links.push_back(link);
}

void Dependencies::add_start(ThreadId thread) {
  std::vector<Link>& links = strands_[thread].links;
  if (std::ranges::count(links, LinkKind::start, &Link::kind) != 0) return;
  const ThreadId earlier = families_.earlier_entry(thread);
  const ThreadId from = earlier != kNone ? earlier : families_.creator_of(thread);
  if (from == kNone) return;
  const std::uint64_t start_ns = profile_.threads[thread].start_ns;
  links.insert(links.begin(), {start_ns, start_ns, start_ns, 0, thread, from, 0, LinkKind::start});
}

// The baton may be that of a later sibling. A program's birth is reckoned from its counts, and may
// seem to fall in the wait that its creator had yet to leave.
void Dependencies::place_start(Link& start) const {
  const std::vector<Link>& creators = strands_[start.from].links;
  const auto next = std::ranges::upper_bound(creators, start.time_ns, {}, &Link::time_ns);
  if (next != creators.end() && next->began_ns < start.time_ns && next->time_ns <= start.from_ns)
    start.time_ns = start.began_ns = next->time_ns;
  start.from_ns = std::min(start.from_ns, start.time_ns);
}

// A process's end closes its pipes and signals its parent, and no wrapper sees that.
void Dependencies::add_ends_that_woke(ThreadId thread) {
  Strand& strand = strands_[thread];
  const std::vector<const Families::Life*>& lives = families_.by_end();
  const Families::Life& own = families_.life_of(thread);
  std::vector<Link> found;
  std::uint64_t began_ns = UINT64_MAX;
  for (std::size_t at = 0; at < strand.waits.size(); ++at) {
    const WholeWait& wait = strand.waits[at];
    began_ns = std::min(began_ns, wait.begin_ns);
    if (goes_on(strand.waits, at)) continue;
    const std::uint64_t begin_ns = std::exchange(began_ns, UINT64_MAX);
    const WaitObjectId object = wait.sample->object;
    const bool is_on_lock = object != kNone && !is_io(profile_.wait_objects[object].kind) &&
                            profile_.wait_objects[object].kind != WaitKind::file_lock;
    if (wait.cause != Cause::unknown || is_on_lock || strand.has_link_for(wait)) continue;
    // The last look at a wait may come this long before its end; a process ends before it is gone.
    const std::uint64_t blur_ns = (wait.end_ns - begin_ns) / 40;
    const std::uint64_t least_ns =
        std::max(begin_ns, excess(wait.end_ns, blur_ns + 3 * kMillisecondNs));
    const auto distance = [&](const Families::Life* life) {
      return excess(life->end_ns, wait.end_ns) + 2 * excess(wait.end_ns, life->end_ns);
    };
    const Families::Life* nearest = nullptr;
    for (auto life = std::ranges::lower_bound(lives, least_ns, {}, &Families::Life::end_ns);
         life != lives.end() && (*life)->end_ns <= wait.end_ns + blur_ns + 12 * kMillisecondNs;
         ++life) {
      const bool could_wake = object != kNone
                                  ? *life != &own && !Families::descends_from(own, **life)
                                  : Families::descends_from(**life, own);
      if (could_wake && (nearest == nullptr || distance(*life) < distance(nearest)))
        nearest = *life;
    }
    if (nearest == nullptr) continue;
    const std::uint64_t time_ns = std::max(wait.end_ns, nearest->end_ns);
    found.push_back({time_ns, begin_ns, time_ns, 0, thread, nearest->ender, 1, LinkKind::end});
  }
  strand.links.insert(strand.links.end(), found.begin(), found.end());
}

// A thread that ends just as it is joined has most likely been told to, and held nothing up.
void Dependencies::judge_ends(ThreadId thread) {
  Strand& strand = strands_[thread];
  auto judged = strand.links.begin();
  std::uint64_t at_work_since_ns = 0;
  for (Link link : strand.links) {
    const std::uint64_t born_ns = std::min(profile_.threads[link.from].start_ns,
                                           link.from == families_.life_of(link.from).ender
                                               ? families_.life_of(link.from).start_ns
                                               : UINT64_MAX);
    const std::uint64_t moment_ns = excess(link.from_ns, born_ns) / kPartOfPast;
    if (link.kind == LinkKind::end && was_waited_for(link)) {
      if (link.from_ns - link.began_ns < moment_ns) link.kind = LinkKind::detour;
    } else if (link.kind == LinkKind::end) {
      if (const auto since_ns = polling_since(strand.waits, link)) {
        link = {link.from_ns, *since_ns, link.from_ns, 0, thread, link.from, 1, LinkKind::end};
      } else if (link.from_ns > at_work_since_ns && link.began_ns - link.from_ns < moment_ns) {
        continue;
      }
    }
    if (link.kind != LinkKind::detour && was_waited_for(link)) at_work_since_ns = link.time_ns;
    *judged++ = link;
  }
  strand.links.erase(judged, strand.links.end());
  sort_by_time(strand.links);
}

// A busy thread once waited a moment for one that had long gone its own way, as for a background
// writer's lock. Both pasts are then as long, and it is the waiter's that matters.
bool Dependencies::is_chance_meeting(const Link& link) const {
  constexpr std::ptrdiff_t kNearestLinks = 64;
  constexpr std::uint64_t kShortestPastNs = 20 * kMillisecondNs;
  if (link.kind != LinkKind::event && link.kind != LinkKind::lock) return false;
  const Strand& own = strands_[link.thread];
  const std::ptrdiff_t index = &link - own.links.data();
  const auto is_habit_since = [&](std::uint64_t since_ns) {
    int alike = 0;
    for (const Link* other = &link;
         other != &link - std::min(index, kNearestLinks) && other[-1].time_ns > since_ns; --other) {
      if (other[-1].from == link.from && ++alike > 2) return true;
    }
    return false;
  };
  if (is_habit_since(excess(link.from_ns, kShortestPastNs))) return false;
  const std::vector<Link>& wakers = strands_[link.from].links;
  const auto later = std::ranges::upper_bound(wakers, link.from_ns, {}, &Link::time_ns);
  const std::uint64_t since_ns = later == wakers.begin() ? 0 : later[-1].time_ns;
  const std::uint64_t alone_ns = excess(link.from_ns, since_ns);
  if (alone_ns < kShortestPastNs || link.time_ns - link.began_ns > alone_ns / kPartOfPast ||
      profile_.threads[link.thread].start_ns > since_ns + alone_ns / 2 ||
      is_habit_since(since_ns)) {
    return false;
  }
  // Unless it had been polling.
  std::uint64_t idle_ns = 0;
  for (auto wait = std::ranges::upper_bound(own.waits, since_ns, {}, &WholeWait::end_ns);
       wait != own.waits.end() && wait->end_ns <= link.began_ns && idle_ns < alone_ns / 2; ++wait) {
    if (wait->cause == Cause::timer || !own.has_link_for(*wait))
      idle_ns += wait->end_ns - wait->begin_ns;
  }
  return idle_ns < alone_ns / 2;
}

// Nobody has ended the last waits of a cut recording. The path so far is that of whoever was at
// work.
void Dependencies::follow_unfinished_waits() {
  constexpr std::uint64_t kLastLookNs = 250 * kMillisecondNs;
  const std::uint64_t end_ns = profile_.run.duration_ns;
  const auto lately = [&](ThreadId thread) {
    const auto last = strands_[thread].estimates_in(excess(end_ns, kLastLookNs), UINT64_MAX);
    return last.empty() ? 0 : last.back().running_ns - last.front().running_ns;
  };
  if (last_thread_ == kNone || strands_[last_thread_].waits.empty()) return;
  const Strand& strand = strands_[last_thread_];
  const WholeWait& wait = strand.waits.back();
  const bool is_explained = !strand.links.empty() && strand.links.back().time_ns >= wait.end_ns;
  if (wait.end_ns + kLastLookNs < end_ns || wait.cause != Cause::unknown || is_explained) return;
  for (ThreadId thread = 0; thread < strands_.size(); ++thread) {
    if (lately(thread) > lately(last_thread_)) last_thread_ = thread;
  }
}

}  // namespace callsift
