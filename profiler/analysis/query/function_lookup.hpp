// Finds the functions that a user means by a name, or suggests names that come near it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/profile.hpp"
#include "profiler/analysis/costs/function_costs.hpp"

namespace callsift {

/// Those of `costs` with this whole name; failing that, with this name apart from their parameters
/// and template arguments; failing that, apart from their scopes too. The costliest comes first.
/// Throws, suggesting near names, if there is none; and if there are over a thousand.
std::vector<FunctionCost> find_functions(const Profile& profile, const FunctionCosts& costs,
                                         std::string_view name);

/// A question, unless no name comes near.
std::optional<Note> near_names(const Profile& profile, std::string_view name);

}  // namespace callsift
