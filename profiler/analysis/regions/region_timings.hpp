// How long each region took over all processes, and which samples fell inside one.
#pragma once

#include <set>

#include "model/profile.hpp"
#include "profiler/analysis/regions/pass_distribution.hpp"

namespace callsift {

struct RegionTiming {
  std::string name;
  RegionClock clock;  // of the process that made the most passes
  PassDistribution undisturbed;
  PassDistribution set_apart;
  std::uint64_t switched = 0;
  std::uint64_t migrated = 0;
  std::uint64_t unfinished = 0;
  std::uint64_t unmatched = 0;

  std::uint64_t count() const { return undisturbed.count() + set_apart.count(); }
  std::uint64_t interrupted() const;
  double total_ns() const { return undisturbed.total_ns() + set_apart.total_ns(); }
  /// What the figures come from: the undisturbed passes, if there are any.
  const PassDistribution& typical() const {
    return undisturbed.count() != 0 ? undisturbed : set_apart;
  }
  /// Below this, the clock's step and the error in its cost are a large part of a pass.
  double shortest_sound_ns() const;
  bool is_too_short() const;
};

/// By total time, the longest first.
std::vector<RegionTiming> region_timings(const Profile& profile);

std::set<std::string> region_names(const Profile& profile);

/// Keeps the samples inside any of the named regions, at any depth, and those regions' passes.
Profile select_regions(Profile profile, const std::set<std::string>& names);

}  // namespace callsift
