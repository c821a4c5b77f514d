// Notes on what went wrong inside a program, or kept the agent out of it.
#pragma once

#include <string>
#include <string_view>

#include "profiler/protocol/entry.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/sources/agent/clocks/kernel_trials.hpp"

namespace callsift {

/// What a recording cannot hold on this system.
Notes notes_on(const KernelTrials& kernel, bool switches);
/// None for what is counted over all processes.
std::optional<Note> note_on(protocol::Trouble trouble, std::string_view process);
/// `was_run` is false for a program that has only been looked at.
Note note_on(protocol::Obstacle obstacle, std::string_view program, bool was_run = true);

}  // namespace callsift
