// Tells the code that the user can change from the libraries that it calls.
#pragma once

#include <vector>

#include "model/profile.hpp"

namespace callsift {

/// By FunctionId. A program's own file counts even if a package brought it, and so do the libraries
/// and scripts that none did. Labels do not.
std::vector<bool> own_functions(const Profile& profile);

/// The line of the user's code that answers for a stack.
struct OwnSite {
  SourceFrame frame;        // on a stack that has none of theirs, its innermost
  FunctionId call = kNone;  // the library's function that this line called
  bool is_own = false;
  FunctionId caller =
      kNone;  // the nearest other function of theirs above it that has a name, or its host
};

/// By StackId.
std::vector<OwnSite> own_sites(const Profile& profile);

}  // namespace callsift
