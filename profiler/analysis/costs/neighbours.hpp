// One function's callers and callees, with the cost that passed through each call.
#pragma once

#include <vector>

#include "model/metric.hpp"
#include "model/profile.hpp"

namespace callsift {

struct Neighbour {
  FunctionId function = kNone;
  Cost cost;         // a stack counts once, however often it holds this call
  SourceFrame site;  // in the caller: the costliest of the places that make the call
};

struct Neighbours {
  std::vector<Neighbour> callers;  // the costliest first
  std::vector<Neighbour> callees;
};

Neighbours neighbours_of(const Profile& profile, Metric metric, FunctionId function);

}  // namespace callsift
