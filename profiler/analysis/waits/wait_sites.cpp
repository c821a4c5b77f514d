#include "profiler/analysis/waits/wait_sites.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/runtime_code.hpp"

namespace callsift {

std::vector<WaitSite> wait_sites(const Profile& profile) {
  using Place = std::pair<FunctionId, FunctionId>;  // a WaitSite's function and call
  const TreeCosts tree = tree_costs(profile, blocked_time());
  std::map<Place, std::uint64_t> waited;
  std::vector<Place> path = {{kNone, kNone}};
  visit_frames(profile, [&](const FrameVisit& visit) {
    const FunctionId function = visit.frame.function;
    path.resize(visit.depth + 1);
    Place place = path.back();
    if (!is_runtime(profile, profile.functions[function])) {
      place = {function, kNone};
    } else if (place.second == kNone) {
      place.second = function;
    }
    path.push_back(place);
    const std::uint64_t amount = visit.innermost ? tree.self[visit.stack].amount : 0;
    if (amount > 0) waited[place.first == kNone ? Place{function, kNone} : place] += amount;
  });

  std::vector<WaitSite> sites;
  sites.reserve(waited.size());
  for (const auto& [place, amount] : waited) sites.push_back({place.first, place.second, amount});
  std::ranges::stable_sort(sites, std::greater(), &WaitSite::microseconds);
  return sites;
}

}  // namespace callsift
