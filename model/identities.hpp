// Tells processes and threads apart where their numbers do not: ranks in containers share them,
// and a long run uses them again. Each `exec` adds entries, but no process and no thread.
#pragma once

#include <string>
#include <vector>

#include "model/profile.hpp"

namespace callsift {

struct Identities {
  /// Each entry's number, with as much more as it takes: `7`, `7 in run.1`, `7 #2`.
  std::vector<std::string> labels;
  std::size_t distinct = 0;
};

Identities process_identities(const Profile& profile);  // by ProcessId
Identities thread_identities(const Profile& profile);   // by ThreadId

}  // namespace callsift
