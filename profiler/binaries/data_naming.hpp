// Names the static data that several threads of a profile used.
#pragma once

#include "profiler/binaries/naming.hpp"

namespace callsift {

/// Replaces `accesses.names`.
void name_shared_data(Profile& profile, const OpenModules& open_modules,
                      const symbolizer::Options& options);

}  // namespace callsift
