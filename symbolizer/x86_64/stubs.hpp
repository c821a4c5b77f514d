// Names x86-64 code by the branches that leave it or lead to it: PLT stubs, the vDSO's bodies,
// glibc's cancellation stubs, and what a call site calls.
#pragma once

#include <map>
#include <unordered_map>

#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/elf/unwind_entries.hpp"

namespace callsift::symbolizer {

class PltStubs {
 public:
  PltStubs(const ElfFile& file, const SymbolTable& symbols) : file_(file), symbols_(symbols) {}

  /// `memcpy@plt`; `[plt]` for the code that all stubs share; empty outside the PLT.
  std::string name_at(std::uint64_t address);

 private:
  void read_relocations();

  const ElfFile& file_;
  const SymbolTable& symbols_;
  std::unordered_map<std::uint64_t, std::string_view> slot_targets_;  // filled at first need
};

/// The one function that does nothing but jump to `body`, or null.
const Symbol* only_jump_to(std::uint64_t body, const ElfFile& file, const SymbolTable& symbols);

/// The names that glibc's debug file would give them, by their first address.
using CancellationStubs = std::map<std::uint64_t, std::string_view>;

/// In a stripped glibc of version 2.41 or later, the internal functions through which it makes
/// every system call that can be cancelled. Empty for any other file.
CancellationStubs find_cancellation_stubs(const ElfFile& file, const SymbolTable& symbols,
                                          const UnwindEntries& functions);

/// The target of the direct call that ends at the address, or 0.
std::uint64_t direct_callee(const ElfFile& file, std::uint64_t return_address);

}  // namespace callsift::symbolizer
