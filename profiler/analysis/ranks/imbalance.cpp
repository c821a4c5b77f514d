#include "profiler/analysis/ranks/imbalance.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <tuple>

#include "model/identities.hpp"
#include "profiler/analysis/ranks/launchers.hpp"
#include "profiler/analysis/runtime_code.hpp"

namespace callsift {
namespace {

enum class Activity : std::uint8_t { work, mpi, openmp, unknown };

struct Doing {
  Activity activity = Activity::work;
  FunctionId function = kNone;  // the innermost of the program's own
  FunctionId call = kNone;
};

Doing after_entering(const Profile& profile, FunctionId id, Doing doing) {
  const Function& function = profile.functions[id];
  if (function.name == kUnsampledLabel || function.name == kLostLabel ||
      function.name == kUnplacedLabel || function.name == kInKernelLabel) {
    return {Activity::unknown};
  }
  if (doing.activity == Activity::mpi) return doing;
  if (is_mpi(profile, function)) return {Activity::mpi, doing.function, id};
  if (is_openmp(profile, function)) {
    return doing.activity == Activity::openmp ? doing : Doing{Activity::openmp, doing.function, id};
  }
  return is_runtime(profile, function) ? doing : Doing{Activity::work, id};
}

std::vector<Doing> doings_of(const Profile& profile) {
  std::vector<Doing> doings;
  doings.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    Doing doing = stack.caller == kNone ? Doing{} : doings[stack.caller];
    for (const SourceFrame& frame : profile.locations[stack.location].frames) {
      doing = after_entering(profile, frame.function, doing);
    }
    doings.push_back(doing);
  }
  return doings;
}

/// A launcher does no work, and as a rank would drag down every least and mean.
std::set<std::uint32_t> pids_of_no_rank(const Profile& profile) {
  if (is_merged(profile)) return {};
  const std::set<std::uint32_t> pids = launching_pids(profile);
  const bool leaves_ranks = std::ranges::any_of(
      profile.processes, [&](const Process& one) { return !pids.contains(one.pid); });
  return leaves_ranks ? pids : std::set<std::uint32_t>();
}

/// Fills `ranks`, and returns each process's index there, or kNone.
std::vector<std::size_t> name_ranks(const Profile& profile, std::vector<RankCosts>& ranks) {
  const auto name_of = [&, pids = process_identities(profile)](const Process& process) {
    return process.rank.empty() ? "pid " + pids.labels[&process - profile.processes.data()]
                                : process.rank;
  };
  const auto in_order = [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) < 0;
  };
  std::map<std::string, std::size_t, decltype(in_order)> indices;
  const std::set<std::uint32_t> left_out = pids_of_no_rank(profile);
  for (const Process& process : profile.processes) {
    if (!left_out.contains(process.pid)) indices[name_of(process)];
  }
  for (auto& [name, index] : indices) {
    index = ranks.size();
    ranks.push_back({name});
  }
  std::vector<std::size_t> rank_of;
  rank_of.reserve(profile.processes.size());
  for (const Process& process : profile.processes) {
    rank_of.push_back(left_out.contains(process.pid) ? kNone : indices[name_of(process)]);
  }
  return rank_of;
}

class ByRank {
 public:
  void add(std::size_t rank, std::uint64_t amount) { amounts_[rank] += amount; }

  Spread spread(std::size_t ranks) const {
    if (amounts_.empty()) return {};
    Spread spread{.least = amounts_.size() < ranks ? 0 : UINT64_MAX};
    std::uint64_t sum = 0;
    for (const auto& [rank, amount] : amounts_) {
      sum += amount;
      spread.least = std::min(spread.least, amount);
      if (amount > spread.most) std::tie(spread.most, spread.most_at) = std::pair(amount, rank);
    }
    spread.mean = sum / ranks;
    return spread;
  }

 private:
  std::map<std::size_t, std::uint64_t> amounts_;  // of those ranks that have any
};

struct FunctionTally {
  ByRank self;
  ByRank total;
  const StackCost* last_counted = nullptr;  // so that recursion counts once
};

void add_work(const Profile& profile, const StackCost& entry, std::size_t rank,
              std::vector<FunctionTally>& tallies) {
  const auto frames_at = [&](StackId id) -> const std::vector<SourceFrame>& {
    return profile.locations[profile.stacks[id].location].frames;
  };
  tallies[frames_at(entry.stack).back().function].self.add(rank, entry.cost.amount);
  for (StackId id = entry.stack; id != kNone; id = profile.stacks[id].caller) {
    for (const SourceFrame& frame : frames_at(id)) {
      FunctionTally& tally = tallies[frame.function];
      if (tally.last_counted != &entry) tally.total.add(rank, entry.cost.amount);
      tally.last_counted = &entry;
    }
  }
}

}  // namespace

bool is_merged(const Profile& profile) {
  return std::ranges::any_of(profile.processes,
                             [](const Process& one) { return !one.rank.empty(); });
}

Imbalance imbalance_of(const Profile& profile, const Metric& metric, bool by_total) {
  Imbalance found;
  const std::vector<std::size_t> rank_of = name_ranks(profile, found.ranks);
  const std::vector<Doing> doings = doings_of(profile);
  std::vector<FunctionTally> tallies(profile.functions.size());
  std::map<std::tuple<FunctionId, FunctionId, bool>, ByRank> sites;
  for (const StackCost& entry : stack_costs(profile, metric)) {
    const std::size_t rank = rank_of[profile.threads[entry.thread].process];
    if (entry.cost.amount == 0 || rank == kNone) continue;
    const Doing& doing = doings[entry.stack];
    if (doing.activity == Activity::work) {
      found.ranks[rank].work += entry.cost.amount;
      add_work(profile, entry, rank, tallies);
      continue;
    }
    if (doing.activity == Activity::unknown) {
      found.ranks[rank].unknown += entry.cost.amount;
      continue;
    }
    const bool in_mpi = doing.activity == Activity::mpi;
    (in_mpi ? found.ranks[rank].mpi : found.ranks[rank].openmp) += entry.cost.amount;
    sites[{doing.function, doing.call, in_mpi}].add(rank, entry.cost.amount);
  }

  const std::size_t ranks = found.ranks.size();
  for (FunctionId id = 0; id < tallies.size(); ++id) {
    if (tallies[id].last_counted == nullptr) continue;
    found.functions.push_back(
        {id, tallies[id].self.spread(ranks), tallies[id].total.spread(ranks)});
  }
  for (const auto& [site, costs] : sites) {
    const auto [function, call, in_mpi] = site;
    found.spinning.push_back({function, call, in_mpi, costs.spread(ranks)});
  }
  std::ranges::stable_sort(found.functions, std::greater(), [&](const FunctionSpread& row) {
    return std::tuple(by_total ? row.total.excess() : 0, row.self.excess(), row.self.most);
  });
  std::ranges::stable_sort(found.spinning, std::greater(),
                           [](const SpinSite& site) { return site.cost.mean; });
  return found;
}

}  // namespace callsift
