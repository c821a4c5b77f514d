#include "symbolizer/elf/symbol_table.hpp"

#include <algorithm>
#include <tuple>

#include "symbolizer/demangle.hpp"

namespace callsift::symbolizer {
namespace {

using Entry = SymbolTable::Entry;

constexpr GElf_Versym kHiddenVersion = 0x8000;

Elf_Data* contents(const Section& section) {
  return section.bytes.empty() ? nullptr : elf_getdata(section.handle, nullptr);
}

bool is_of_kind(const ElfFile& file, const GElf_Sym& symbol, SymbolTable::Kind kind) {
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) return false;
  const int type = GELF_ST_TYPE(symbol.st_info);
  if (kind == SymbolTable::Kind::data) return type == STT_OBJECT;
  if (type == STT_FUNC || type == STT_GNU_IFUNC) return true;
  // Assembly often gives its functions no type.
  return type == STT_NOTYPE && file.code_section_at(symbol.st_value);
}

void read_symbols(const ElfFile& file, const Section& table, SymbolTable::Kind kind,
                  std::vector<Entry>& entries) {
  Elf_Data* const data = contents(table);
  const Section* version_table = file.section(".gnu.version");
  Elf_Data* const versions =
      table.header.sh_type == SHT_DYNSYM && version_table ? contents(*version_table) : nullptr;
  std::uint32_t scope = 0;
  GElf_Sym raw;
  for (int i = 0; data && gelf_getsym(data, i, &raw); ++i) {
    const bool starts_scope = GELF_ST_TYPE(raw.st_info) == STT_FILE;
    if (!starts_scope && !is_of_kind(file, raw, kind)) continue;
    const char* text = elf_strptr(file.handle(), table.header.sh_link, raw.st_name);
    const std::string_view name = text ? text : "";
    if (starts_scope) {
      // Under a file with no name, the linker lists the globals that it has hidden.
      scope = name.empty() ? 0 : i;
      continue;
    }
    const std::size_t at = name.find('@');
    if (name.empty() || at == 0) continue;
    GElf_Versym version = 0;
    if (versions) gelf_getversym(versions, i, &version);
    const bool local = GELF_ST_BIND(raw.st_info) == STB_LOCAL;
    const bool file_static = local && GELF_ST_VISIBILITY(raw.st_other) == STV_DEFAULT;
    entries.push_back({raw.st_value,
                       raw.st_value + raw.st_size,
                       {.name = name.substr(0, at),
                        .scope = file_static ? scope : 0,
                        .local = local,
                        .weak = GELF_ST_BIND(raw.st_info) == STB_WEAK,
                        .obsolete = (version & kHiddenVersion) != 0 ||
                                    (at != name.npos && name.find("@@") == name.npos)}});
  }
}

std::size_t leading_underscores(std::string_view name) {
  return is_mangled(name) ? 0 : name.find_first_not_of('_');
}

bool better_alias(const Entry* left, const Entry* right) {
  const Symbol& a = left->value;
  const Symbol& b = right->value;
  if (more_public(a, b) || more_public(b, a)) return more_public(a, b);
  return std::tuple(a.weak, a.name.size(), a.name) < std::tuple(b.weak, b.name.size(), b.name);
}

}  // namespace

bool more_public(const Symbol& a, const Symbol& b) {
  return std::tuple(a.local, leading_underscores(a.name), a.obsolete) <
         std::tuple(b.local, leading_underscores(b.name), b.obsolete);
}

SymbolTable::SymbolTable(std::span<const ElfFile* const> files, Kind kind) {
  std::vector<Entry> entries;
  for (const ElfFile* file : files) {
    if (!file || complete_) continue;
    for (const char* name : {".symtab", ".dynsym"}) {
      const Section* table = file->section(name);
      if (!table || complete_) continue;
      read_symbols(*file, *table, kind, entries);
      // MiniDebugInfo, which has no path, leaves out the symbols that `.dynsym` has.
      complete_ = table->header.sh_type == SHT_SYMTAB && !file->path().empty();
    }
  }
  index_ = RangeIndex<Symbol>(std::move(entries));
}

std::vector<const Entry*> SymbolTable::aliases(std::uint64_t address) const {
  std::vector<const Entry*> found = index_.beginning_at(address);
  std::sort(found.begin(), found.end(), better_alias);
  return found;
}

const Entry* SymbolTable::holding(std::uint64_t address) const {
  const Entry* any = index_.find(address);
  if (!any) return nullptr;
  for (const Entry* alias : aliases(any->begin)) {
    if (alias->end > address) return alias;
  }
  return any;
}

const Entry* SymbolTable::preceding(std::uint64_t address) const {
  const Entry* any = index_.preceding(address);
  return any ? aliases(any->begin).front() : nullptr;
}

std::uint32_t SymbolTable::scope_of_function(const Symbol& symbol) {
  const std::string_view whole = without_clone_suffix(symbol.name);
  if (whole.size() == symbol.name.size()) return symbol.scope;
  if (by_name_.empty()) {
    for (const Entry& entry : entries()) by_name_.emplace(entry.value.name, &entry.value);
  }
  bool has_global = false;
  for (auto [it, end] = by_name_.equal_range(whole); it != end; ++it) {
    if (it->second->scope == symbol.scope) return symbol.scope;
    has_global |= it->second->scope == 0;
  }
  return has_global ? 0 : symbol.scope;
}

}  // namespace callsift::symbolizer
