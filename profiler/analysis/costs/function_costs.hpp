// The flat profile: each function's own cost, and its cost with everything that it calls.
#pragma once

#include <vector>

#include "model/costs.hpp"
#include "model/profile.hpp"

namespace callsift {

struct FunctionCost {
  FunctionId function = kNone;
  Cost self;
  Cost total;  // a stack counts once, however often the function is on it
};

struct FunctionCosts {
  std::vector<FunctionCost> functions;  // those with a cost: by self or total, the other, then name
  Cost whole;
};

FunctionCosts function_costs(const Profile& profile, const Metric& metric, bool by_total = false);

}  // namespace callsift
