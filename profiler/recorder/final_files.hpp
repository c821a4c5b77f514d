// Turns a recording that has ended into its two finished files.
#pragma once

#include <functional>
#include <vector>

#include "profiler/recorder/session.hpp"

namespace callsift {

struct FinalFiles {
  Profile profile;  // named, with its samples merged
  bool is_exported = false;
  std::vector<std::string> failures;  // sentences on what could not be written as asked
};

/// Takes the named profile, and returns more notes for it.
using Judge = std::function<Notes(const Profile&)>;

/// Names the frames, stores the names and the verdict, and writes the callgrind file.
FinalFiles write_final_files(Session& session, OutputFiles& files, const Judge& judge,
                             EarlyOpening early = {});

}  // namespace callsift
