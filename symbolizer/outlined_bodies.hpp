// Finds where the body of an OpenMP region or task was written. Clang's DWARF does not link a body
// to its function, and before version 17 neither does its name. But that function refers to it.
#pragma once

#include <optional>

#include "symbolizer/dwarf/debug_info.hpp"
#include "symbolizer/dwarf/source_paths.hpp"
#include "symbolizer/elf/symbol_table.hpp"
#include "symbolizer/symbolizer.hpp"
#include "symbolizer/x86_64/references.hpp"

namespace callsift::symbolizer {

class OutlinedBodies {
 public:
  /// `file` may be null.
  OutlinedBodies(const ElfFile* file, const SymbolTable& symbols,
                 std::optional<DebugInfo>& debug_info, SourcePaths& sources)
      : file_(file), symbols_(symbols), debug_info_(debug_info), sources_(sources) {}

  /// If the address is in a body of Clang's: one that is in the source of the function that wrote
  /// it, and in no body.
  std::optional<std::uint64_t> place_of_directive(std::uint64_t address);

 private:
  using Function = SymbolTable::Entry;

  Unit* unit_at(std::uint64_t address) {
    return debug_info_ ? debug_info_->unit_at(address) : nullptr;
  }
  Position start_of(const Function& body);
  std::optional<std::uint64_t> place_of(const Function& body);
  const std::vector<std::uint64_t>& references_to(const Function& body);
  std::optional<std::uint64_t> by_lines(const Function& body, Position start);
  std::optional<std::uint64_t> by_symbols(const Function& body);

  const ElfFile* file_;
  const SymbolTable& symbols_;
  std::optional<DebugInfo>& debug_info_;
  SourcePaths& sources_;
  References references_;  // to all bodies; filled at first need
  std::unordered_map<const Function*, std::optional<std::uint64_t>> places_;
};

}  // namespace callsift::symbolizer
