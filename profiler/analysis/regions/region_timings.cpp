#include "profiler/analysis/regions/region_timings.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace callsift {

std::uint64_t RegionTiming::interrupted() const {
  return set_apart.count() - std::min(set_apart.count(), switched + migrated);
}

double RegionTiming::shortest_sound_ns() const {
  return nanoseconds_in(std::max(2.0 * clock.cost, 5.0 * clock.step), clock);
}

bool RegionTiming::is_too_short() const {
  return count() != 0 && typical().quantile_ns(0.5) < shortest_sound_ns();
}

std::vector<RegionTiming> region_timings(const Profile& profile) {
  std::vector<RegionTiming> timings;
  std::vector<std::uint64_t> most_passes;
  std::map<std::string_view, std::size_t> indices;
  for (const RegionPasses& passes : profile.regions) {
    const auto [entry, is_new] = indices.try_emplace(passes.name, timings.size());
    if (is_new) {
      timings.push_back({passes.name, passes.clock});
      most_passes.push_back(0);
    }
    RegionTiming& timing = timings[entry->second];
    const std::uint64_t before = timing.count();
    timing.undisturbed.add(passes.undisturbed, passes.clock);
    timing.set_apart.add(passes.set_apart, passes.clock);
    timing.switched += passes.switched;
    timing.migrated += passes.migrated;
    timing.unfinished += passes.unfinished;
    timing.unmatched += passes.unmatched;
    if (timing.count() - before > most_passes[entry->second]) {
      most_passes[entry->second] = timing.count() - before;
      timing.clock = passes.clock;
    }
  }
  std::ranges::stable_sort(timings, std::greater(), &RegionTiming::total_ns);
  return timings;
}

std::set<std::string> region_names(const Profile& profile) {
  std::set<std::string> names;
  for (const RegionPasses& passes : profile.regions) names.insert(passes.name);
  for (const RegionPath& path : profile.region_paths) names.insert(path.name);
  return names;
}

Profile select_regions(Profile profile, const std::set<std::string>& names) {
  std::vector<bool> is_inside;
  is_inside.reserve(profile.region_paths.size());
  for (const RegionPath& path : profile.region_paths) {
    is_inside.push_back(names.contains(path.name) ||
                        (path.outer != kNone && is_inside[path.outer]));
  }
  std::erase_if(profile.samples, [&](const Sample& sample) {
    return sample.region == kNone || !is_inside[sample.region];
  });
  std::erase_if(profile.regions,
                [&](const RegionPasses& passes) { return !names.contains(passes.name); });
  return profile;
}

}  // namespace callsift
