// The recorder that an agent starts under a bare LD_PRELOAD. It has no terminal: what it has to say
// goes through the agent.
#pragma once

namespace callsift {

/// Returns once the files are written, or the program has been refused.
void serve_preloaded_program();

}  // namespace callsift
