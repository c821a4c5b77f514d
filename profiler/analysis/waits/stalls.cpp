#include "profiler/analysis/waits/stalls.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/excess.hpp"
#include "model/scripts.hpp"
#include "profiler/analysis/path/laying.hpp"
#include "profiler/analysis/waits/idle_threads.hpp"
#include "profiler/analysis/waits/program_frames.hpp"

namespace callsift {
namespace {

// A thread that polls once or twice has only waited for something.
constexpr std::uint64_t kFewestTurns = 3;
constexpr std::size_t kDoings = 3;

class StallReader {
 public:
  explicit StallReader(const Profile& profile) : profile_(profile) {}

  Stall read(const Turn& turn) const {
    Stall stall{turn};
    const std::vector<Sample> samples = own_samples(turn);
    SiteCosts doings(sites_);
    std::uint64_t blocked_ns = 0, runnable_ns = 0;
    for (const Sample& sample : samples) {
      doings.add(sample);
      if (sample.cause < Cause::work && sample.stack != kNone) blocked_ns += sample.weight;
      if (sample.cause == Cause::cpu_queue) runnable_ns += sample.weight;
    }
    stall.blocked = to_microseconds(blocked_ns);
    stall.runnable = to_microseconds(runnable_ns);
    stall.doings = doings.leaders(kDoings);
    stall.functions = functions_in(samples);
    if (!stall.doings.empty()) stall.stem = stem_of(stall);
    stall.held_up_by = holders_in(turn);
    stall.holds_loop = !stall.doings.empty() && is_inner_loop(stall.doings.front().stack);
    return stall;
  }

 private:
  std::vector<Sample> own_samples(const Turn& turn) const {
    const std::uint64_t end_ns = turn.start_ns + turn.duration_ns;
    const std::vector<WholeWait>& waits = dependencies_.of(turn.thread).waits;
    std::vector<Piece> pieces;
    std::uint64_t now_ns = turn.start_ns;
    for (auto wait = std::ranges::upper_bound(waits, now_ns, {}, &WholeWait::end_ns);
         wait != waits.end() && wait->begin_ns < end_ns; ++wait) {
      const std::uint64_t begin_ns = std::max(wait->begin_ns, now_ns);
      pieces.push_back({now_ns, begin_ns, turn.thread});
      now_ns = std::min(wait->end_ns, end_ns);
      pieces.push_back({begin_ns, now_ns, turn.thread, Piece::Kind::wait, &*wait});
    }
    pieces.push_back({now_ns, end_ns, turn.thread});
    return lay_on_stacks(dependencies_, pieces);
  }

  std::vector<FunctionCost> functions_in(std::span<const Sample> samples) const {
    std::map<StackId, Cost> in_ns;
    for (const Sample& sample : samples) {
      if (sample.stack != kNone)
        in_ns[sample.stack] += {sample.weight, sample.cause == Cause::cpu_queue ? 0 : sample.count};
    }
    std::map<FunctionId, FunctionCost> costs;
    for (const auto& [stack, sum] : in_ns) {
      const Cost cost{to_microseconds(sum.amount), sum.samples};
      std::set<FunctionId> met;
      for (const SourceFrame& frame : frames_of(profile_, stack)) {
        FunctionCost& row =
            costs.try_emplace(frame.function, FunctionCost{frame.function}).first->second;
        if (met.empty()) row.self += cost;
        if (met.insert(frame.function).second) row.total += cost;
      }
    }
    std::vector<FunctionCost> rows;
    rows.reserve(costs.size());
    for (const auto& [function, row] : costs) rows.push_back(row);
    std::ranges::stable_sort(rows, std::greater(), [](const FunctionCost& row) {
      return std::pair(row.self.amount, row.total.amount);
    });
    return rows;
  }

  std::vector<SourceFrame> stem_of(const Stall& stall) const {
    std::uint64_t sampled = 0;
    for (const FunctionCost& row : stall.functions) sampled += row.self.amount;
    std::set<FunctionId> common;
    for (const FunctionCost& row : stall.functions) {
      if (own_[row.function] && 5 * row.total.amount >= 3 * sampled) common.insert(row.function);
    }
    std::vector<SourceFrame> stem;
    for (const SourceFrame& frame : frames_of(profile_, stall.doings.front().stack)) {
      if (common.erase(frame.function) != 0) stem.push_back(frame);
    }
    return stem;
  }

  // A modal dialogue waits under the same functions as the loop that it was opened from.
  bool is_inner_loop(StackId stack) const {
    if (!awaits_events(profile_, stack)) return false;
    const std::vector<SourceFrame> frames = frames_of(profile_, stack);
    constexpr std::size_t kNearest = 4;
    return std::ranges::any_of(
        std::span(frames).first(std::min(kNearest, frames.size())), [&](const SourceFrame& frame) {
          const Function& function = profile_.functions[frame.function];
          return !has_role(profile_, function.module, ModuleRole::interpreter) &&
                 std::ranges::count(frames, frame.function, &SourceFrame::function) == 2;
        });
  }

  // What the path ran through during each of the turn's waits.
  std::vector<HoldUp> holders_in(const Turn& turn) const {
    const std::uint64_t end_ns = turn.start_ns + turn.duration_ns;
    const std::vector<Link>& links = dependencies_.of(turn.thread).links;
    std::map<ThreadId, SiteCosts> others;
    std::uint64_t covered_ns = end_ns;
    for (auto next = std::ranges::upper_bound(links, end_ns, {}, &Link::time_ns);
         next != links.begin() && next[-1].time_ns > turn.start_ns; --next) {
      const Link& link = next[-1];
      if (!was_waited_for(link) || link.time_ns > covered_ns) continue;
      covered_ns = std::max(link.began_ns, turn.start_ns);
      const auto pieces = walk_back(dependencies_, turn.thread, covered_ns, link.time_ns);
      for (const Sample& sample : lay_on_stacks(dependencies_, pieces)) {
        if (sample.thread != turn.thread)
          others.try_emplace(sample.thread, sites_).first->second.add(sample);
      }
    }
    std::vector<HoldUp> found;
    for (const auto& [thread, costs] : others) {
      const std::uint64_t held = costs.whole().amount;
      if (held * 10 < to_microseconds(turn.duration_ns)) continue;
      for (const SiteCost& doing : costs.leaders(kDoings)) {
        if (doing.cost.amount * 5 >= held) found.push_back({thread, doing});
      }
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const HoldUp& one) { return one.doing.cost.amount; });
    return found;
  }

  const Profile& profile_;
  Dependencies dependencies_{profile_};
  std::vector<bool> own_ = own_functions(profile_);
  std::vector<OwnSite> sites_ = own_sites(profile_);
};

}  // namespace

std::vector<LoopTurns> event_loops_of(const Profile& profile) {
  std::map<ThreadId, std::uint64_t> longest_ns;
  for (const Turn& turn : profile.history.turns) {
    longest_ns[turn.thread] = std::max(longest_ns[turn.thread], turn.duration_ns);
  }
  std::vector<LoopTurns> loops;
  for (const auto& [thread, bins] : profile.event_loops) {
    LoopTurns loop{.thread = thread, .bins = bins};
    for (const TurnBin& bin : bins) loop.turns += bin.count;
    if (loop.turns < kFewestTurns) continue;
    loop.longest_ns = longest_ns.contains(thread) ? longest_ns[thread] : bins.back().about_ns;
    const auto below = [&, &all = bins](double share) {
      double left = share * static_cast<double>(loop.turns);
      const auto bin = std::ranges::find_if(
          all, [&](const TurnBin& one) { return (left -= static_cast<double>(one.count)) <= 0; });
      return bin == all.end() ? loop.longest_ns : std::min(bin->about_ns, loop.longest_ns);
    };
    loop.median_ns = below(0.5);
    loop.p90_ns = below(0.9);
    loop.p99_ns = below(0.99);
    loops.push_back(std::move(loop));
  }
  std::ranges::stable_sort(loops, std::greater(), &LoopTurns::longest_ns);
  return loops;
}

std::vector<Turn> longest_turns(const Profile& profile, std::span<const LoopTurns> loops,
                                std::size_t most) {
  std::vector<bool> has_loop(profile.threads.size());
  for (const LoopTurns& loop : loops) has_loop[loop.thread] = true;
  std::vector<Turn> turns = profile.history.turns;
  std::erase_if(turns, [&](const Turn& turn) { return !has_loop[turn.thread]; });
  std::ranges::stable_sort(turns, std::greater(), &Turn::duration_ns);
  turns.resize(std::min(turns.size(), most));
  return turns;
}

Stalls stalls_of(const Profile& profile, std::size_t most, bool only_with_samples) {
  Stalls found{event_loops_of(profile)};
  const std::vector<Turn> turns = longest_turns(profile, found.loops, SIZE_MAX);
  const StallReader reader(profile);
  found.long_turns = turns.size();
  for (const Turn& turn : turns) {
    if (found.stalls.size() == most) break;
    Stall stall = reader.read(turn);
    if (stall.holds_loop || (only_with_samples && stall.functions.empty())) {
      --found.long_turns;
    } else {
      found.stalls.push_back(std::move(stall));
    }
  }
  return found;
}

}  // namespace callsift
