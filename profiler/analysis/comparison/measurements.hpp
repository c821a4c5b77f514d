// One run's costs by function name, each with the size of the samples behind it.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "model/costs.hpp"
#include "model/profile.hpp"
#include "profiler/analysis/comparison/significance.hpp"

namespace callsift {

struct FunctionMeasurements {
  FunctionId function = kNone;
  Measurement self;
  Measurement total;
};

struct RunMeasurements {
  Measurement whole;
  double usual_weight = 1;  // of a sample, for a cost that has none
  bool is_counted = false;  // the whole is the kernel's count, which samples only share out
  std::map<std::string_view, FunctionMeasurements> functions;  // refers into the profile
};

/// The profile's functions must be matched. Another tool's file does not say what one sample
/// weighs: it is `period` if given, and otherwise 1, or for a callgrind file of ours its rate's.
RunMeasurements measure(const Profile& profile, const Metric& metric,
                        std::optional<double> period = {}, bool is_selection = false);

/// In microseconds.
Measurement duration_of(const Profile& profile);

/// Sets how far the metric must be allowed to move between runs of an unchanged program.
void allow_for_metric(const Profile& profile, const Metric& metric, Design& design);

/// Valgrind counts events in a simulation, and gets the same numbers each time.
bool is_simulated(const Profile& profile);

}  // namespace callsift
