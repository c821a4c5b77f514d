// The recorder that an agent starts under a bare LD_PRELOAD. It has no terminal: what it has to say
// goes through the agent.
#pragma once

#include "profiler/recorder/final_files.hpp"

namespace callsift {

/// Returns once the files are written, or the program has been refused. `remarks` are sentences for
/// its standard error.
void serve_preloaded_program(const RecordSettings& settings,
                             const std::vector<std::string>& remarks, const Judge& judge);

}  // namespace callsift
