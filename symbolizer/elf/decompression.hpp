// Unpacks what an ELF file stores compressed: DWARF sections, and MiniDebugInfo.
#pragma once

#include <optional>

#include "symbolizer/elf/elf_file.hpp"

namespace callsift::symbolizer {

/// A file in memory that has only the DWARF sections needed for naming, uncompressed; nothing if
/// none is compressed. Left to itself, libdw unpacks every section, slowly, and knows no zstd.
/// Throws UnusableFile.
std::optional<ElfFile> unpack_dwarf(const ElfFile& file);

/// A copy of its contents, uncompressed. Throws UnusableFile.
std::vector<std::byte> unpack_section(const Section& section);

/// The file of symbols inside `.gnu_debugdata`, if there is a sound one.
std::optional<ElfFile> unpack_mini_debug_info(const ElfFile& file);

}  // namespace callsift::symbolizer
