// Names x86-64 code by the jump that leaves it or leads to it: PLT stubs, and the vDSO's bodies.
#pragma once

#include <string>
#include <unordered_map>

#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/elf/symbol_table.hpp"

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

}  // namespace callsift::symbolizer
