// Sentences for the user on what went wrong inside a program, or kept the agent out of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/protocol/entry.hpp"
#include "profiler/protocol/shared_memory.hpp"
#include "profiler/recorder/sources/agent/kernel_trials.hpp"

namespace callsift {

/// What a recording cannot hold on this system.
std::vector<std::string> describe(const KernelTrials& kernel, bool switches);

std::string describe(protocol::Trouble trouble, std::string_view process);
std::string describe(protocol::Obstacle obstacle, std::string_view program);

/// For processes that were started, and that we know nothing else of.
std::string describe_unheard(std::uint64_t processes);

}  // namespace callsift
