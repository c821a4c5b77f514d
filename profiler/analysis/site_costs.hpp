// Adds samples up by the function of the user's that answers for them.
#pragma once

#include <span>
#include <unordered_map>

#include "model/costs.hpp"
#include "profiler/analysis/own_code.hpp"

namespace callsift {

struct SiteCost {
  /// Its costliest line; and the call and the caller that have most of its cost, if one has.
  OwnSite site;
  Cost cost;                    // in microseconds
  StackId stack = kNone;        // its costliest
  WaitObjectId object = kNone;  // that has most of its cost, if one has
};

class SiteCosts {
 public:
  explicit SiteCosts(std::span<const OwnSite> sites) : sites_(sites) {}
  /// With all of the profile's samples that the metric adds.
  SiteCosts(std::span<const OwnSite> sites, const Profile& profile, const Metric& metric);

  void add(const Sample& sample);
  void add(const SiteCosts& more);
  Cost whole() const;
  /// The costliest first.
  std::vector<SiteCost> leaders(std::size_t most) const;

 private:
  struct Sum {
    std::uint64_t ns = 0;
    std::uint64_t samples = 0;
    double variance = 0;
  };

  std::span<const OwnSite> sites_;
  std::unordered_map<std::uint64_t, Sum> sums_;  // by stack and object
};

}  // namespace callsift
