// Data as the loader would leave it, if it put the file at address 0.
#pragma once

#include <cstdint>
#include <vector>

#include "symbolizer/elf/elf_file.hpp"

namespace callsift::symbolizer {

/// A copy of `bytes`, which lie at `address`, with their pointers into the file itself filled in.
std::vector<std::byte> relocated(const ElfFile& file, std::uint64_t address, Bytes bytes);

}  // namespace callsift::symbolizer
