#include "profiler/analysis/wait_sites.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "formats/printable.hpp"
#include "formats/stack_tree.hpp"

namespace callsift {
namespace {

constexpr std::array<std::string_view, 10> kRuntimeLibraries = {
    "libc.so",    "libpthread.so", "ld-linux",      "libstdc++.so",  "libc++.so",
    "libgomp.so", "libomp.so",     "libQt5Core.so", "libQt6Core.so", "libcallsift.so"};

bool is_runtime(const Profile& profile, const Function& function) {
  if (function.file != kNone && profile.files[function.file].starts_with("/usr/include/")) {
    return true;
  }
  if (function.module == kNone) return false;
  const std::string_view library = base_name(profile.modules[function.module].path);
  return std::ranges::any_of(kRuntimeLibraries,
                             [&](std::string_view name) { return library.starts_with(name); });
}

}  // namespace

std::vector<WaitSite> wait_sites(const Profile& profile) {
  using Place = std::pair<FunctionId, FunctionId>;  // a WaitSite's function and call
  const TreeCosts tree = tree_costs(profile, Metric::blocked);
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
