// Scripts and their interpreters in a profile. A recording keeps the frames of both, and views fold
// the interpreter's away.
#pragma once

#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// Stands for an interpreter's frames in a stack that holds none of a script's.
inline constexpr std::string_view kInterpreterLabel = "[interpreter]";
/// Stands for a script's frames that were too brief or rare to be read from outside.
inline constexpr std::string_view kUnreadFramesLabel = "[unread frames]";

inline bool has_role(const Profile& profile, ModuleId module, ModuleRole role) {
  return module < profile.modules.size() && profile.modules[module].role == role;
}

/// Whether `fold_interpreters` takes this location of a named profile off the stacks.
bool is_folded(const Profile& profile, const Location& location);
/// If not, `fold_interpreters` changes nothing.
bool has_interpreter(const Profile& profile);

/// The cost of a frame that is taken out goes to its caller. Locations keep their indices.
Profile fold_interpreters(Profile profile);
/// The part of that which leaves the interpreter's own frames.
Profile without_trampolines(Profile profile);

}  // namespace callsift
