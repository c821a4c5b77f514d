// Finds, in a stripped glibc of version 2.41 or later, the internal functions through which it
// makes every system call that can be cancelled.
#pragma once

#include <map>
#include <string_view>

#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/elf/unwind_entries.hpp"

namespace callsift::symbolizer {

/// The names that glibc's debug file would give them, by their first address.
using CancellationStubs = std::map<std::uint64_t, std::string_view>;

/// Empty for any other file.
CancellationStubs find_cancellation_stubs(const ElfFile& file, const SymbolTable& symbols,
                                          const UnwindEntries& functions);

}  // namespace callsift::symbolizer
