#include "profiler/analysis/findings.hpp"

#include <algorithm>
#include <map>

#include "model/excess.hpp"
#include "model/identities.hpp"
#include "profiler/analysis/costs/sampling_error.hpp"
#include "profiler/analysis/waits/idle_threads.hpp"
#include "profiler/analysis/waits/io_costs.hpp"
#include "profiler/analysis/waits/late_objects.hpp"
#include "profiler/analysis/waits/lock_waits.hpp"
#include "profiler/analysis/waits/stalls.hpp"
#include "profiler/analysis/waits/thread_lives.hpp"

namespace callsift {
namespace {

using Kind = Finding::Kind;
using Next = Findings::Next;

constexpr std::size_t kMostFindings = 3;
constexpr std::uint64_t kFewestSamples = 30;
constexpr std::uint64_t kShortestRunNs = 20'000'000;

struct Interval {
  double low, high;
};

Interval share_of(const Cost& part, const Cost& whole) {
  const double share = static_cast<double>(part.amount) / static_cast<double>(whole.amount + 1);
  const double error = share_error(part, whole).value_or(0);
  return {share - error, share + error};
}

class Finder {
 public:
  explicit Finder(const Profile& profile) : profile_(profile) {}

  Findings find(bool is_whole) && {
    if (!is_whole) {
      const SiteCosts costs(sites_, profile_,
                            profile_.history.has_path ? critical_time() : cpu_time());
      add_places(costs, costs.whole(), profile_.history.has_path);
    } else if (!add_deadlock()) {
      if (profile_.run.duration_ns < kShortestRunNs) return {{Finding{Kind::too_short}}};
      profile_.history.has_path ? add_path() : add_cpu();
    }
    found_.all.resize(std::min(found_.all.size(), kMostFindings));
    return std::move(found_);
  }

 private:
  const SiteCosts& cpu() { return cpu_ ? *cpu_ : cpu_.emplace(sites_, profile_, cpu_time()); }

  void suggest(Next next) {
    if (found_.next == Next::nothing) found_.next = next;
  }

  bool add_deadlock() {
    const std::vector<Deadlock> deadlocks = find_deadlocks(profile_, 1);
    if (deadlocks.empty()) return false;
    const Deadlock& first = deadlocks.front();
    const ProgramFrames& stack = first.front().stack;
    found_.all.push_back({.kind = Kind::deadlock,
                          .places = {{{stack.frames.front(), stack.call, true}}},
                          .count = first.size()});
    suggest(Next::locks);
    return true;
  }

  void add_places(const SiteCosts& costs, const Cost& whole, bool is_of_path) {
    constexpr double kLeastShare = 0.1, kTooVague = 0.2;
    std::vector<SiteCost> leaders = costs.leaders(6);
    std::erase_if(leaders, [&](const SiteCost& one) {
      return profile_.functions[one.site.frame.function].name.starts_with('[');
    });
    if (leaders.empty() || whole.samples == 0) return;
    const auto share = [&](std::size_t rank) {
      return rank < leaders.size() ? share_of(leaders[rank].cost, whole) : Interval{0, 0};
    };
    Kind kind = share(0).high - share(0).low > kTooVague ? Kind::too_few_samples : Kind::flat;
    if (share(0).low >= kLeastShare && share(0).low > share(1).high) {
      kind = Kind::function;
    } else if (share(1).low >= kLeastShare && share(1).low > share(2).high) {
      kind = Kind::functions;
    }
    leaders.resize(kind == Kind::functions ? 2 : 1);
    const OwnSite& site = leaders.front().site;
    const bool has_lines = kind <= Kind::functions && site.is_own && site.frame.line != 0;
    if (found_.next == Next::nothing && has_lines) found_.function = site.frame.function;
    suggest(has_lines ? Next::annotate : Next::tree);
    Finding finding{
        .kind = kind, .whole = whole, .places = std::move(leaders), .is_of_path = is_of_path};
    if (const WaitObjectId object = finding.places.front().object;
        object != kNone && kind == Kind::function) {
      const WaitObject& awaited = profile_.wait_objects[object];
      finding.object = awaited.name.empty() ? awaited.symbol : awaited.name;
    }
    found_.all.push_back(std::move(finding));
  }

  // Of the time for which any thread was recorded.
  std::uint64_t recorded_ns() const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> lives;
    lives.reserve(profile_.threads.size());
    for (const Thread& thread : profile_.threads)
      lives.emplace_back(thread.start_ns, thread.end_ns);
    std::ranges::sort(lives);
    std::uint64_t sum_ns = 0, until_ns = 0;
    for (const auto& [start_ns, end_ns] : lives) {
      sum_ns += excess(end_ns, std::max(start_ns, until_ns));
      until_ns = std::max(until_ns, end_ns);
    }
    return sum_ns;
  }

  void add_cpu() {
    const Overview overview = overview_of(profile_);
    const Cost wall{
        to_microseconds(profile_.run.partial ? recorded_ns() : profile_.run.duration_ns)};
    const Cost used{std::max(cpu().whole().amount, overview.all.running)};
    const bool is_busy = used.amount * 5 >= wall.amount * 4;
    const bool is_starved = (used.amount + overview.all.runnable) * 5 >= wall.amount * 4;
    const Kind kind = is_busy      ? (overview.threads > 1 ? Kind::busy : Kind::computed)
                      : is_starved ? Kind::starved
                      : overview.mostly_waited ? Kind::mostly_waited
                                               : Kind::partly_waited;
    found_.all.push_back({.kind = kind,
                          .whole = wall,
                          .bounds = {{Bound::computing, used}},
                          .count = overview.threads});
    if (kind == Kind::mostly_waited)
      suggest(profile_.run.switches ? Next::path : Next::record_switches);
    if (used.amount * 10 >= wall.amount) add_places(cpu(), cpu().whole(), false);
  }

  Bound bound_of(const Sample& sample, WaitObjectId id) {
    switch (sample.cause) {
      case Cause::work:
        return sample.in_kernel && is_in_io_call(profile_, sample.stack) ? Bound::io
                                                                         : Bound::computing;
      case Cause::work_under_lock:
        return Bound::lock;
      case Cause::cpu_queue:
        return Bound::cpu_queue;
      case Cause::waking:
        return Bound::hand_overs;
      case Cause::device:
        return Bound::io;
      default:
        break;
    }
    const WaitObject* object = id == kNone ? nullptr : &profile_.wait_objects[id];
    const bool is_on_channel =
        object && is_io(object->kind) && !object->name.starts_with("anon_inode:");
    if (is_on_channel && sample.cause == Cause::unknown) return Bound::input;
    if (object && (object->kind == WaitKind::mutex || object->kind == WaitKind::rwlock ||
                   object->kind == WaitKind::gil || object->kind == WaitKind::file_lock)) {
      return Bound::lock;
    }
    return event_waits_.has(sample.stack) ? Bound::events
           : sample.cause == Cause::timer ? Bound::sleep
                                          : Bound::unknown;
  }

  void add_path() {
    const LateObjects late(profile_,
                           [](const WaitObject& object, StackId) { return is_io(object.kind); });
    std::map<Bound, SiteCosts> parts;
    SiteCosts path(sites_);
    std::vector<std::uint64_t> on_path_ns(profile_.processes.size());
    for (Sample sample : profile_.samples) {
      if (sample.state != State::critical) continue;
      sample.state = State::blocked;
      sample.object = late.object_of(sample);
      parts.try_emplace(bound_of(sample, sample.object), sites_).first->second.add(sample);
      on_path_ns[profile_.threads[sample.thread].process] += sample.weight;
    }
    for (const auto& [bound, costs] : parts) path.add(costs);
    Finding finding{.kind = Kind::mixed,
                    .whole = path.whole(),
                    .is_of_path = true,
                    .count = profile_.history.hand_overs};
    for (const auto& [bound, costs] : parts) finding.bounds.emplace_back(bound, costs.whole());
    if (finding.bounds.empty()) return add_cpu();
    std::ranges::stable_sort(finding.bounds, std::greater(),
                             [](const auto& one) { return one.second.amount; });
    finding.bounds.resize(std::min<std::size_t>(finding.bounds.size(), 2));
    Cost both;
    for (const auto& [bound, cost] : finding.bounds) both += cost;
    const auto [bound, cost] = finding.bounds.front();
    if (share_of(cost, finding.whole).low >= 0.5) {
      finding.kind = Kind::bound;
      finding.bounds.resize(1);
    } else if (finding.bounds.size() == 2 && share_of(both, finding.whole).low >= 0.6) {
      finding.kind = Kind::divided;
    }
    found_.all.push_back(finding);

    const bool has_stall = bound == Bound::events && add_stall();
    if (finding.kind == Kind::bound && (bound == Bound::io || bound == Bound::input))
      suggest(Next::io);
    if (finding.kind == Kind::bound && bound == Bound::lock) suggest(Next::locks);
    if (bound != Bound::lock && (bound != Bound::computing || has_gil()))
      add_queue(finding.whole, on_path_ns, bound == Bound::computing);
    if (thread_identities(profile_).distinct > 1 && bound != Bound::events) suggest(Next::path);
    if (bound != Bound::events) add_places(path, finding.whole, true);
    if (found_.all.back().kind == Kind::flat) found_.all.back().object = main_program(on_path_ns);
    if (parts.contains(Bound::io) &&
        share_of(parts.at(Bound::io).whole(), finding.whole).low >= 0.2) {
      add_slowest_file(finding.whole);
    }
    if (bound != Bound::events && found_.all.size() < kMostFindings) add_stall();
    const bool hides_work =
        bound == Bound::events || bound == Bound::sleep || bound == Bound::unknown;
    if (hides_work &&
        (cpu().whole().amount * 4 >= finding.whole.amount ||
         (bound == Bound::events && !has_stall && cpu().whole().samples >= kFewestSamples))) {
      add_places(cpu(), cpu().whole(), false);
    }
  }

  // Of several, the one that has most of the path; or none.
  std::string main_program(std::span<const std::uint64_t> on_path_ns) const {
    std::map<std::string_view, std::uint64_t> programs;
    for (ProcessId id = 0; id < on_path_ns.size(); ++id)
      programs[profile_.processes[id].program()] += on_path_ns[id];
    for (const auto& [name, ns] : programs) {
      if (programs.size() > 1 && ns > profile_.run.duration_ns / 3 * 2) return std::string(name);
    }
    return {};
  }

  // A turn that people would notice, and that is not the loop's usual one.
  bool add_stall() {
    constexpr std::uint64_t kNoticedNs = 50'000'000, kTimesUsual = 10, kFewestTurns = 10;
    std::vector<LoopTurns> loops = event_loops_of(profile_);
    if (loops.empty() || loops.front().turns < kFewestTurns ||
        loops.front().longest_ns < std::max(kNoticedNs, kTimesUsual * loops.front().p90_ns)) {
      return false;
    }
    const Stalls stalls = stalls_of(profile_, 1, false);
    if (stalls.stalls.empty() || stalls.stalls.front().turn.duration_ns < kNoticedNs) return false;
    const Stall& stall = stalls.stalls.front();
    Finding finding{.kind = Kind::stall, .turn = stall.turn};
    if (!stall.stem.empty()) finding.places = {{{stall.stem.front(), kNone, true}}};
    if (stall.stem.size() > 1) finding.places.front().site.caller = stall.stem[1].function;
    found_.all.push_back(std::move(finding));
    found_.next = Next::stalls;
    return true;
  }

  bool has_gil() const {
    return std::ranges::count(profile_.wait_objects, WaitKind::gil, &WaitObject::kind) != 0;
  }

  // A lock that a program builds for itself shows on the path only as its hand-overs. The GIL does
  // not show at all, since its holders only compute.
  void add_queue(const Cost& whole, std::span<const std::uint64_t> on_path_ns, bool only_for_gil) {
    const Locks found = lock_waits(profile_, 1);
    if (found.locks.empty() || found.locks.front().kind.role != WaitRole::lock) return;
    const LockWaits& lock = found.locks.front();
    const bool is_gil = profile_.wait_objects[lock.object].kind == WaitKind::gil;
    if (only_for_gil && !is_gil) return;
    const StackShare& waiter = lock.waiters.front();
    std::uint64_t waiters_ns = 0;
    for (const ProcessId process : waiter.processes) waiters_ns += on_path_ns[process];
    if (lock.microseconds * 2 < whole.amount || to_microseconds(waiters_ns) * 3 < whole.amount)
      return;
    const SourceFrame frame =
        locking_frame(profile_, waiter.stack.frames).value_or(waiter.stack.frames.front());
    found_.all.push_back({.kind = Kind::queue,
                          .whole = whole,
                          .bounds = {{Bound::lock, {lock.microseconds}}},
                          .places = {{{frame, kNone, true}, {waiter.microseconds}}},
                          .count = lock.threads,
                          .object = std::string(is_gil ? lock.kind.title : "")});
    suggest(Next::locks);
  }

  void add_slowest_file(const Cost& whole) {
    const std::vector<IoCost> costs = io_costs(profile_, 1);
    const auto slowest =
        std::ranges::find_if(costs, [](const IoCost& cost) { return cost.name.starts_with('/'); });
    if (slowest == costs.end() || slowest->time() * 5 < whole.amount ||
        slowest->calls.value_or(0) == 0)
      return;
    found_.all.push_back({.kind = Kind::file,
                          .whole = whole,
                          .bounds = {{Bound::io, {slowest->time()}}},
                          .count = slowest->calls.value_or(0),
                          .bytes = slowest->bytes.value_or(0),
                          .object = slowest->name,
                          .operation = slowest->kind});
    found_.next = Next::io;
  }

  const Profile& profile_;
  std::vector<OwnSite> sites_ = own_sites(profile_);
  std::optional<SiteCosts> cpu_;
  EventWaits event_waits_{profile_};
  Findings found_;
};

}  // namespace

Findings findings_of(const Profile& profile, bool is_whole) {
  if (profile.import || profile.threads.empty()) return {};
  return Finder(profile).find(is_whole);
}

}  // namespace callsift
