#include "formats/estimated_stacks.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>
#include <utility>

namespace callsift {
namespace {

/// A cost is not split into parts smaller than the whole over this, which bounds the stacks.
constexpr std::uint64_t kFinestParts = 20'000;

struct Caller {
  FunctionId function = kNone;  // kNone for the root
  LocationId location = kNone;
  double cost = 0;
  double owed = 0;  // its share so far less what it got: small costs take turns among callers
};

/// Adds a location to the profile for each call.
std::vector<std::vector<Caller>> callers_by_function(Profile& profile,
                                                     std::span<const ImportedCall> calls) {
  std::vector<std::vector<Caller>> callers(profile.functions.size());
  for (const ImportedCall& call : calls) {
    if (call.cost == 0) continue;
    Caller& caller = callers[call.callee].emplace_back(
        Caller{.function = call.site.function, .cost = static_cast<double>(call.cost)});
    if (caller.function == kNone) continue;
    caller.location = static_cast<LocationId>(profile.locations.size());
    profile.locations.push_back({.module = profile.functions[caller.function].module,
                                 .address = call.address,
                                 .frames = {call.site}});
  }
  return callers;
}

/// Drops each call that closes a cycle, as seen from the roots, so every way up ends at a root.
void drop_recursion(std::vector<std::vector<Caller>>& callers) {
  const auto count = static_cast<FunctionId>(callers.size());
  std::vector<std::vector<FunctionId>> callees(count + 1);  // the last are the root's
  for (FunctionId id = 0; id < count; ++id) {
    for (const Caller& caller : callers[id])
      callees[std::min(caller.function, count)].push_back(id);
    if (callers[id].empty()) callees[count].push_back(id);
  }
  // Taken last: a cycle that nothing calls.
  for (FunctionId id = 0; id < count; ++id) callees[count].push_back(id);

  // In a depth-first visit a callee is left before its caller, unless the call closes a cycle.
  std::vector<std::uint32_t> left_at(count + 1);
  std::vector<bool> seen(count);
  std::uint32_t clock = 0;
  for (std::vector<std::pair<FunctionId, std::size_t>> path = {{count, 0}}; !path.empty();) {
    auto& [function, next] = path.back();
    if (next == callees[function].size()) {
      left_at[function] = clock++;
      path.pop_back();
    } else if (const FunctionId callee = callees[function][next++]; !seen[callee]) {
      seen[callee] = true;
      path.emplace_back(callee, 0);
    }
  }
  for (FunctionId id = 0; id < count; ++id) {
    std::erase_if(callers[id], [&](const Caller& caller) {
      return left_at[std::min(caller.function, count)] <= left_at[id];
    });
  }
}

class Estimator {
 public:
  Estimator(Profile& profile, std::span<const ImportedCall> calls, std::uint64_t whole)
      : profile_(profile),
        callers_(callers_by_function(profile, calls)),
        grain_(whole / kFinestParts + 1) {
    drop_recursion(callers_);
  }

  /// A loop, because a chain of calls may be deeper than our own stack.
  void add(const Sample& sample, LocationId location) {
    const FunctionId function = profile_.locations[location].frames.front().function;
    for (waiting_ = {{function, location, 0, sample.weight / kImportedWeight}};
         !waiting_.empty();) {
      const Part part = waiting_.back();
      waiting_.pop_back();
      path_.resize(part.depth);
      if (part.function != kNone) {
        path_.push_back(part);
        if (share_among_callers(part)) continue;
      }
      Sample& added = profile_.samples.emplace_back(sample);
      added.stack = stack_of_path();
      added.weight = part.amount * kImportedWeight;
    }
  }

 private:
  struct Part {
    FunctionId function = kNone;
    LocationId location = kNone;
    std::size_t depth = 0;  // from the innermost frame
    std::uint64_t amount = 0;
  };

  /// False if it has none.
  bool share_among_callers(const Part& part) {
    std::vector<Caller>& callers = callers_[part.function];
    if (callers.empty()) return false;
    double all = 0;
    for (const Caller& caller : callers) all += caller.cost;
    for (Caller& caller : callers)
      caller.owed += static_cast<double>(part.amount) * caller.cost / all;
    for (std::uint64_t left = part.amount; left > 0;) {
      Caller& caller = *std::ranges::max_element(callers, {}, &Caller::owed);
      const auto owed = static_cast<std::uint64_t>(std::round(std::max(0.0, caller.owed)));
      const std::uint64_t given = std::min(left, std::max(grain_, owed));
      waiting_.push_back({caller.function, caller.location, part.depth + 1, given});
      caller.owed -= static_cast<double>(given);
      left -= given;
    }
    return true;
  }

  StackId stack_of_path() {
    StackId stack = kNone;
    for (auto frame = path_.rbegin(); frame != path_.rend(); ++frame) {
      const auto [known, fresh] =
          stacks_.try_emplace(std::uint64_t{stack} << 32 | frame->location, profile_.stacks.size());
      if (fresh) profile_.stacks.push_back({stack, frame->location});
      stack = known->second;
    }
    return stack;
  }

  Profile& profile_;
  std::vector<std::vector<Caller>> callers_;
  std::uint64_t grain_;
  std::vector<Part> waiting_;
  std::vector<Part> path_;
  std::unordered_map<std::uint64_t, StackId> stacks_;
};

}  // namespace

Profile with_estimated_stacks(Profile profile) {
  if (!profile.import || !holds_only_calls(profile)) return profile;
  const std::vector<Sample> samples = std::exchange(profile.samples, {});
  const std::vector<Stack> leaves = std::exchange(profile.stacks, {});
  std::uint64_t whole = 0;
  for (const Sample& sample : samples) whole += sample.weight / kImportedWeight;
  Estimator estimator(profile, profile.import->calls, whole);
  for (const Sample& sample : samples) estimator.add(sample, leaves[sample.stack].location);
  profile.notes.emplace_back(
      "A callgrind file holds calls and no stacks, so these stacks are estimated: each function's "
      "cost is shared among its callers in proportion. Self costs are exact.");
  return profile;
}

}  // namespace callsift
