// Rewrites a named profile's stacks: keeps some, or takes frames out of them.
#pragma once

#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Stands for a stack of which every frame was hidden.
inline constexpr std::string_view kHiddenLabel = "[hidden]";

/// Keeps the samples whose stack holds a function that `focused` marks. Those that say who held or
/// released a lock all stay: they explain the waits that were kept, and are in no metric.
Profile focus_on(Profile profile, const std::vector<bool>& focused);

/// The cost of a frame that is taken out goes to its caller, so totals never change.
struct Reshaping {
  std::vector<bool> hidden;         // by FunctionId; may be empty
  std::vector<bool> collapsed;      // by ModuleId, likewise: a run of its frames becomes the first
  bool collapse_recursion = false;  // a function that is entered again returns to its first frame
  bool inlined_frames = true;
  bool only_own_code = false;  // a stack that has none keeps its innermost function
};

Profile reshape(Profile profile, Reshaping reshaping);

}  // namespace callsift
