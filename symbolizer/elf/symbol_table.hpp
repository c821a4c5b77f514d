// The function or variable symbols of a module, by address, with the best alias first.
#pragma once

#include <span>
#include <string_view>
#include <unordered_map>

#include "symbolizer/elf/elf_file.hpp"
#include "symbolizer/range_index.hpp"

namespace callsift::symbolizer {

struct Symbol {
  std::string_view name;    // mangled, without a version
  std::uint32_t scope = 0;  // for a local symbol, the number of its source file; otherwise 0
  bool local = false;
  bool weak = false;
  bool obsolete = false;  // an old version, kept for old programs
};

/// Whether `a` is the likelier to be the name that callers write: `read`, not `__libc_read`.
bool more_public(const Symbol& a, const Symbol& b);

class SymbolTable {
 public:
  enum class Kind { code, data };
  using Entry = RangeIndex<Symbol>::Range;

  /// Merges the symbols of the files, which must outlive it. Null files are left out.
  SymbolTable(std::span<const ElfFile* const> files, Kind kind);

  /// The symbol whose size covers the address.
  const Entry* holding(std::uint64_t address) const;
  /// The nearest symbol at or before the address, whatever its size.
  const Entry* preceding(std::uint64_t address) const;
  /// All the names of one address, best first.
  std::vector<const Entry*> aliases(std::uint64_t address) const;
  const std::vector<Entry>& entries() const { return index_.ranges(); }

  /// Tells apart static functions of one name. A piece such as `f.cold` has the scope of its `f`.
  std::uint32_t scope_of_function(const Symbol& symbol);
  /// False if only the exported symbols are left, so that others lie unseen between them.
  bool complete() const { return complete_; }

 private:
  RangeIndex<Symbol> index_;
  std::unordered_multimap<std::string_view, const Symbol*> by_name_;  // filled at first need
  bool complete_ = false;
};

}  // namespace callsift::symbolizer
