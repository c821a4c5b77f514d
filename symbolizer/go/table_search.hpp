// Finds Go's tables in an ELF file. Stripping leaves them, since the runtime needs them, but a C
// linker may have merged their section with others.
#pragma once

#include <optional>

#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/go/tables.hpp"

namespace callsift::symbolizer {

bool has_go_code(const ElfFile& file);

/// Nothing if they are damaged, or of a format that is unknown. They need `file` afterwards only
/// `with_inline_trees`.
std::optional<GoTables> find_go_tables(const ElfFile& file, bool with_inline_trees = false);

}  // namespace callsift::symbolizer
