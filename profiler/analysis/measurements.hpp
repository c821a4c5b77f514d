// One run's costs by function name, each with the size of the samples behind it.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "formats/metric.hpp"
#include "formats/profile.hpp"
#include "profiler/analysis/significance.hpp"

namespace callsift {

struct FunctionMeasurements {
  FunctionId function = kNone;
  Measurement self;
  Measurement total;
};

struct RunMeasurements {
  Measurement whole;
  std::map<std::string_view, FunctionMeasurements> functions;  // refers into the profile
};

/// The profile's functions must be matched. Another tool's file does not say what one sample
/// weighs: it is `period` if given, and otherwise 1, or for a callgrind file of ours its rate's.
RunMeasurements measure(const Profile& profile, Metric metric, std::optional<double> period);

}  // namespace callsift
