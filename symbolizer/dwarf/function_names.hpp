// Chooses the name of a function that DWARF describes, by the customs of its language.
#pragma once

#include <string>

#include "symbolizer/dwarf/unit.hpp"
#include "symbolizer/elf/symbol_table.hpp"

namespace callsift::symbolizer {

struct FunctionName {
  /// From DWARF alone, and so the same in every unit. Empty if DWARF gives none.
  std::string declared;
  /// A better one from the symbol of its out-of-line body, where this unit has one; or empty.
  std::string linked;
};

class FunctionNames {
 public:
  explicit FunctionNames(const SymbolTable& symbols) : symbols_(symbols) {}

  /// The function, or if GCC has made it of an OpenMP region or task, the one that wrote that.
  Entry writer_of(Entry function);
  FunctionName of(Unit& unit, Entry function);
  /// The function, or if it has no place in the source (GCC's lambdas), the nearest scope with one.
  Entry placed(Entry function);

 private:
  std::string public_alias(Unit& unit, Entry function, bool is_assembly) const;
  std::string demangled_symbol(Unit& unit, Entry function) const;
  std::string path_of(Entry function);
  bool describes_types(Entry function);

  const SymbolTable& symbols_;
  Scopes scopes_;
};

}  // namespace callsift::symbolizer
