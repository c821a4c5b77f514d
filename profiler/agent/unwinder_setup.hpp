// What the unwinder needs done once, outside any signal handler.
#pragma once

#include <cstdint>

namespace callsift::agent {

/// Enters the modules that are loaded now in the table, and tells the recorder of them.
void register_startup_modules();

/// If stacks are wanted.
void prepare_unwinding();

/// The agent, and what was loaded for its sake alone.
bool is_in_our_libraries(std::uint64_t address);

}  // namespace callsift::agent
