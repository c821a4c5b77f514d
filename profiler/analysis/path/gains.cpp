#include "profiler/analysis/path/gains.hpp"

#include <algorithm>
#include <map>

#include "model/excess.hpp"
#include "model/real.hpp"
#include "profiler/analysis/path/dependencies.hpp"
#include "profiler/analysis/waits/idle_threads.hpp"

namespace callsift {
namespace {

// How far ahead of the recorded run, for each function halved, and then gone.
using Lead = std::array<double, 2 * kMostGains>;

void move_ahead(Lead& lead, double ns) {
  for (double& one : lead) one += ns;
}

void limit(Lead& lead, const Lead& most, double more_ns) {
  for (std::size_t at = 0; at < lead.size(); ++at)
    lead[at] = std::min(lead[at], most[at] + more_ns);
}

struct Event {
  enum class Kind : std::uint8_t { work, slack, leaves, arrives };  // at one time, in this order

  std::uint64_t time_ns = 0;
  ThreadId thread = kNone;
  std::uint32_t index = 0;  // of the function, or of the link
  float ns = 0;
  Kind kind = Kind::work;
};

class Replay {
 public:
  Replay(const Profile& profile, std::span<const OwnSite> sites,
         std::span<const FunctionId> functions)
      : profile_(profile), sites_(sites), functions_(functions), players_(profile.threads.size()) {}

  // Where threads spin for each other, no link says who waited for whom.
  bool is_blind() const {
    std::uint64_t spun_ns = 0;
    for (const Sample& sample : profile_.samples) {
      if (dependencies_.spins().is_spin(sample)) spun_ns += sample.weight;
    }
    return spun_ns * 20 > profile_.run.duration_ns;
  }

  Lead lead_at_end() {
    events_.reserve(profile_.samples.size() + 2 * profile_.history.links.size());
    for (ThreadId thread = 0; thread < players_.size(); ++thread) gather(thread);
    std::ranges::stable_sort(events_, {},
                             [](const Event& one) { return std::pair(one.time_ns, one.kind); });
    slot_of_.resize(links_.size());
    for (const Event& event : events_) play(event);
    Player& last = players_[dependencies_.last_thread()];
    limit(last.lead, last.own, 0);
    limit(last.lead, allowed_by_cpus(), 0);
    return last.lead;
  }

 private:
  struct Player {
    Lead lead{};   // as the chain of wakes brings it
    Lead own{};    // the most that its own savings and waits allow
    Lead saved{};  // of its CPU time
    bool is_awaited = false;
    WaitObjectId crew = kNone;  // what it mostly waits on for work
  };

  void add_work(ThreadId thread, std::uint64_t time_ns, const Sample& sample, double ns) {
    const auto found = std::ranges::find(functions_, sites_[sample.stack].frame.function);
    if (found == functions_.end()) return;
    const auto index = static_cast<std::uint32_t>(found - functions_.begin());
    events_.push_back({time_ns, thread, index, static_cast<float>(ns)});
    if (sample.state != State::running) return;
    players_[thread].saved.at(2 * std::size_t{index}) += real(sample.weight) / 2;
    players_[thread].saved.at(2 * std::size_t{index} + 1) += real(sample.weight);
  }

  void gather(ThreadId thread) {
    const Strand& strand = dependencies_.of(thread);
    const auto ended_by_link = [&](std::uint64_t time_ns) {
      const auto next = std::ranges::lower_bound(strand.links, time_ns, {}, &Link::time_ns);
      return next != strand.links.end() && next->began_ns < time_ns;
    };
    const auto waits_for_another = [&](const Sample& sample, Cause cause) {
      return cause == Cause::thread || (cause == Cause::unknown && sample.object != kNone);
    };
    // Less work is also preempted less.
    const Thread& life = profile_.threads[thread];
    const double stretch = 1 + real(life.runnable_ns) / real(life.running_ns + 1);
    for (const Estimate& estimate : strand.estimates) {
      const Sample& sample = *estimate.sample;
      if (sample.state == State::running) {
        add_work(thread, estimate.time_ns, sample, real(sample.weight) * stretch);
      } else if (sample.state == State::blocked && waits_for_another(sample, sample.cause)) {
        events_.push_back(
            {estimate.time_ns, thread, 0, static_cast<float>(sample.weight), Event::Kind::slack});
      } else if (sample.state == State::blocked && !ended_by_link(estimate.time_ns)) {
        add_work(thread, estimate.time_ns, sample, real(sample.weight));
      }
    }
    std::map<WaitObjectId, std::uint64_t> idle_ns;
    for (const WholeWait& wait : strand.waits) {
      const std::uint64_t length_ns = wait.end_ns - wait.begin_ns;
      if (strand.has_link_for(wait) || waits_for_another(*wait.sample, wait.cause)) {
        events_.push_back(
            {wait.end_ns, thread, 0, static_cast<float>(length_ns), Event::Kind::slack});
      } else {
        add_work(thread, wait.end_ns, *wait.sample, real(length_ns));
        // A wait that timed out would as well have been woken.
        if (wait.cause != Cause::device &&
            (wait.sample->object != kNone || polls_.has(wait.sample->stack))) {
          events_.push_back(
              {wait.end_ns, thread, 0, static_cast<float>(length_ns), Event::Kind::slack});
        }
      }
      if (is_for_work(wait.sample->object)) idle_ns[wait.sample->object] += length_ns;
    }
    using Idle = std::pair<const WaitObjectId, std::uint64_t>;
    if (!idle_ns.empty()) {
      players_[thread].crew = std::ranges::max_element(idle_ns, {}, &Idle::second)->first;
      crews_[players_[thread].crew].push_back(thread);
    }
    for (const Link& link : strand.links) {
      if (link.kind == LinkKind::detour) continue;
      const auto index = static_cast<std::uint32_t>(links_.size());
      links_.push_back(&link);
      events_.push_back(
          {std::min(link.from_ns, link.time_ns), link.from, index, 0, Event::Kind::leaves});
      events_.push_back({link.time_ns, thread, index, 0, Event::Kind::arrives});
      players_[link.from].is_awaited = true;
    }
  }

  bool is_for_work(WaitObjectId object) const {
    if (object == kNone) return false;
    const WaitKind kind = profile_.wait_objects[object].kind;
    return kind == WaitKind::condition || kind == WaitKind::barrier || kind == WaitKind::futex ||
           kind == WaitKind::semaphore;
  }

  // The last of a pool to finish wakes the next step, but the others had to finish too. No link
  // says so, since nobody waited for them.
  void wait_for_crew(ThreadId last, const Link& link) {
    constexpr std::size_t kLargestCrew = 256;
    const WaitObjectId crew = players_[last].crew;
    if (crew == kNone || link.kind != LinkKind::event || link.hand_overs > 1) return;
    const bool is_barrier = profile_.wait_objects[crew].kind == WaitKind::barrier;
    const std::vector<ThreadId>& members = crews_[crew];
    if ((!is_barrier && players_[link.thread].crew == crew) || members.size() > kLargestCrew)
      return;
    for (const ThreadId other : members) {
      const std::vector<WholeWait>& waits = dependencies_.of(other).waits;
      const auto wait = std::ranges::lower_bound(waits, excess(link.from_ns, tolerance_ns_), {},
                                                 &WholeWait::end_ns);
      if (other == last || wait == waits.end() || wait->begin_ns > link.from_ns ||
          wait->sample->object != crew) {
        continue;
      }
      const double idle = wait->end_ns < link.from_ns ? 0 : real(link.from_ns - wait->begin_ns);
      limit(players_[last].own, players_[other].own, idle);
      limit(players_[last].lead, players_[other].own, idle);
    }
  }

  void play(const Event& event) {
    Player& player = players_[event.thread];
    if (event.kind == Event::Kind::work) {
      for (Lead* lead : {&player.lead, &player.own}) {
        lead->at(2 * std::size_t{event.index}) += event.ns / 2;
        lead->at(2 * std::size_t{event.index} + 1) += event.ns;
      }
    } else if (event.kind == Event::Kind::slack) {
      move_ahead(player.own, event.ns);
    } else if (event.kind == Event::Kind::leaves) {
      wait_for_crew(event.thread, *links_[event.index]);
      if (spare_slots_.empty()) {
        spare_slots_.push_back(static_cast<std::uint32_t>(under_way_.size()));
        under_way_.emplace_back();
      }
      under_way_[slot_of_[event.index] = spare_slots_.back()] = player.lead;
      spare_slots_.pop_back();
    } else {
      arrive(player, *links_[event.index], under_way_[slot_of_[event.index]]);
      spare_slots_.push_back(slot_of_[event.index]);
    }
  }

  void arrive(Player& player, const Link& link, const Lead& wakers) const {
    if (link.kind == LinkKind::start) {
      player.lead = player.own = wakers;
    } else if (!was_waited_for(link)) {
      limit(player.lead, wakers, real(link.began_ns - link.from_ns));
      limit(player.own, wakers, real(link.began_ns - link.from_ns));
    } else {
      // Samples of short stretches and waits come in lumps, which even out over some periods.
      const bool is_fine = link.time_ns - link.began_ns < 2 * tolerance_ns_;
      const double lump = is_fine ? 4 * real(tolerance_ns_) : 0;
      player.lead = wakers;
      limit(player.lead, player.own, lump);
      limit(player.own, player.lead, lump);
    }
  }

  // The work that is left must still fit on the CPUs.
  Lead allowed_by_cpus() const {
    const double cpus = profile_.run.machine ? profile_.run.machine->cpus : 0;
    Lead most{};
    double work = 0;
    for (ThreadId thread = 0; thread < players_.size() && cpus > 0; ++thread) {
      if (!players_[thread].is_awaited) continue;
      work += real(profile_.threads[thread].running_ns) / cpus;
      for (std::size_t at = 0; at < most.size(); ++at)
        most[at] += players_[thread].saved[at] / cpus;
    }
    move_ahead(most, std::max(real(profile_.run.duration_ns) - work, 0.0));
    return most;
  }

  const Profile& profile_;
  Dependencies dependencies_{profile_};
  std::span<const OwnSite> sites_;
  std::span<const FunctionId> functions_;
  std::uint64_t tolerance_ns_ = 1'000'000'000 / std::clamp(profile_.run.frequency_hz, 100U, 500U);
  std::vector<Player> players_;
  std::map<WaitObjectId, std::vector<ThreadId>> crews_;
  EventWaits polls_{profile_};
  std::vector<Event> events_;
  std::vector<const Link*> links_;
  // The leads with which links have left their wakers, until they arrive.
  std::vector<Lead> under_way_;
  std::vector<std::uint32_t> slot_of_, spare_slots_;
};

}  // namespace

std::vector<Gain> gains_of(const Profile& profile, std::span<const OwnSite> sites,
                           std::span<const FunctionId> functions) {
  if (functions.empty()) return {};
  Replay replay(profile, sites, functions);
  if (replay.is_blind()) return {};
  const Lead lead = replay.lead_at_end();
  const auto whole = [&](std::size_t at) {
    return static_cast<std::uint64_t>(
        std::clamp(lead.at(at), 0.0, real(profile.run.duration_ns / 2) * 2));
  };
  std::vector<Gain> gains;
  gains.reserve(functions.size());
  for (std::size_t at = 0; at < functions.size(); ++at)
    gains.push_back({whole(2 * at), whole(2 * at + 1)});
  return gains;
}

}  // namespace callsift
