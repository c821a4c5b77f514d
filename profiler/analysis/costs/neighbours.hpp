// One function's callers and callees, with the cost that passed through each call.
#pragma once

#include <vector>

#include "profiler/analysis/costs/function_costs.hpp"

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

Neighbours neighbours_of(const Profile& profile, const Metric& metric, FunctionId function);

struct NamedFunctions {
  std::vector<std::pair<FunctionCost, Neighbours>> functions;
  Cost whole;
};

/// Those that `find_functions` gives for the name.
NamedFunctions functions_named(const Profile& profile, const Metric& metric, std::string_view name);

}  // namespace callsift
