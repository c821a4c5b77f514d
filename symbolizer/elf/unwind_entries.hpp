// The address ranges of the entries in `.eh_frame`: in stripped code, all that tells one function
// from the next.
#pragma once

#include <variant>

#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/range_index.hpp"

namespace callsift::symbolizer {

using UnwindEntries = RangeIndex<std::monostate>;

UnwindEntries read_unwind_entries(const ElfFile& file);

}  // namespace callsift::symbolizer
