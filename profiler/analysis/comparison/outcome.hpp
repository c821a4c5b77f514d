// What a comparison found, and its one verdict.
#pragma once

#include <array>

#include "profiler/analysis/comparison/difference.hpp"
#include "profiler/analysis/query/query.hpp"

namespace callsift {

struct Outcome {
  Gate gate;
  std::array<std::vector<std::string>, 2> files;  // before and after
  Comparison comparison;          // without runs if `compare` was stopped before a round had ended
  std::vector<Profile> profiles;  // that the comparison refers to
  Difference difference;
  Notes notes;
  bool judges_wholes = false;  // the metric's and the wall time, and not each function
  bool has_overrun = false;    // a run that was stopped took far longer than those that count

  bool has_runs() const { return !comparison.before.empty(); }

  /// The cost that has the worst verdict of those that count, and its function if it has one.
  std::pair<const Change*, const FunctionChange*> decisive() const;
  Verdict verdict() const;
};

/// Takes an outcome with its gate, its files, their whole profiles, and the comparison's
/// `normalize` and `period`, and fills in the rest. Throws if they cannot be compared, or are
/// flawed under a gate.
void diff_profiles(Outcome& outcome, const Query& query, bool corrects_speed);

}  // namespace callsift
