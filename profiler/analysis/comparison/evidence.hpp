// Whether some runs can be compared at all, and what else differed between them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/profile.hpp"

namespace callsift {

struct Evidence {
  /// Sentences on what makes a verdict worthless, each with the way out: a run that crashed or
  /// ended unlike the others, a file that is cut short or has no samples, a run given twice.
  std::vector<std::string> flaws;
  /// Sentences on what may have changed the costs besides the program: machines and settings.
  std::vector<std::string> warnings;
};

/// The profiles must be whole: nothing selected, and nothing reshaped. `files` names them.
Evidence examine(std::span<const Profile> profiles, std::span<const std::string> files);

/// Such as "exited with status 1". Empty if it is not known.
std::string ending_of(const Profile& profile);

}  // namespace callsift
