// Whether some runs can be compared at all, and what else differed between them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

struct Evidence {
  /// What makes a verdict worthless, each with the way out: a run that crashed or
  /// ended unlike the others, a file that is cut short or has no samples, a run given twice.
  Notes flaws;
  /// What may have changed the costs besides the program: machines and settings.
  Notes warnings;
};

struct NamedRun {
  const Profile& profile;  // whole: nothing selected, and nothing reshaped
  std::string name;        // as sentences are to call it
};

Evidence examine(std::span<const NamedRun> runs);

/// The part of that which asks whether each run did all its work, and was recorded to its end.
Evidence examine_endings(std::span<const NamedRun> runs);

}  // namespace callsift
