// The recorder that an agent starts under a bare LD_PRELOAD. It has no terminal: what it has to say
// goes through the agent.
#pragma once

#include "profiler/recorder/conclusion.hpp"

namespace callsift {

/// Returns once the files are written, or the program has been refused.
void serve_preloaded_program(const Judge& judge);

}  // namespace callsift
