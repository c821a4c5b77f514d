// Gives a profile its function names, files and lines, by running the symbolizer on each module.
#pragma once

#include <map>

#include "model/profile.hpp"
#include "symbolizer/symbolizer.hpp"

namespace callsift {

/// Descriptors of modules' files that were opened while the program ran, and so outlive a deletion
/// or a rebuild. The caller keeps them open. Other modules are looked for at their paths.
using OpenModules = std::map<ModuleId, int>;

symbolizer::Binary binary_of(const Profile& profile, ModuleId id,
                             const OpenModules& open_modules = {});

/// Replaces `files`, `functions`, every location's `frames`, and the names of wait objects and
/// data, and takes glibc's cancellation stubs off the stacks. Returns notes on
/// what could not be named, and what would mend that.
Notes name_profile(Profile& profile, const OpenModules& open_modules = {},
                   const symbolizer::Options& options = {});

}  // namespace callsift
