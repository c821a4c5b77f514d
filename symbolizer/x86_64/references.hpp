// Finds the instructions that call a function or take its address.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "symbolizer/elf/elf_file.hpp"

namespace callsift::symbolizer {

using References = std::unordered_map<std::uint64_t, std::vector<std::uint64_t>>;

/// For each function that is a key, adds an address inside each such instruction, in one pass over
/// the code. It does not decode, so other bytes may by rare chance pass for one.
void find_references(const ElfFile& file, References& references);

}  // namespace callsift::symbolizer
