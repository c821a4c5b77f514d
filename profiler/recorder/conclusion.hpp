// Turns a recording that has ended into its two finished files.
#pragma once

#include <vector>

#include "profiler/recorder/session.hpp"

namespace callsift {

struct Conclusion {
  Profile profile;  // named, with its samples merged
  bool is_exported = false;
  std::vector<std::string> failures;  // sentences on what could not be written
};

/// Names the frames, stores the names, and writes the callgrind file.
Conclusion conclude(Session& session, const OutputFiles& files);

}  // namespace callsift
