// Finds the DWARF entries of static variables, and the member that lies at an offset in one.
#pragma once

#include <map>
#include <string>

#include "symbolizer/dwarf/debug_info.hpp"

namespace callsift::symbolizer {

/// By the address at which each begins.
using VariableEntries = std::map<std::uint64_t, Entry>;

/// Fills in the entries for the addresses that are there. DWARF has no index of data, so this reads
/// units until it has them all.
void find_variables(DebugInfo& debug_info, VariableEntries& wanted);

/// As source code would go on after the variable's name: "[2].hits". `variable` may be absent.
std::string member_at(Entry variable, std::uint64_t offset);

}  // namespace callsift::symbolizer
