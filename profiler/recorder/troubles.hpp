// Sentences for the user on what went wrong inside a program, or kept the agent out of it.
#pragma once

#include <string>
#include <string_view>

#include "profiler/protocol/entry.hpp"
#include "profiler/protocol/shared_memory.hpp"

namespace callsift {

std::string describe(protocol::Trouble trouble, std::string_view process);
std::string describe(protocol::Obstacle obstacle, std::string_view program);

}  // namespace callsift
