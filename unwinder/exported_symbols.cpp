#include "unwinder/exported_symbols.hpp"

#include <elf.h>

#include "unwinder/loaded_elf.hpp"
#include "unwinder/symbol_hashes.hpp"

namespace callsift::unwinder {
namespace {

constexpr unsigned kLongestList = 1024;  // of tags, or of symbols with one hash

}  // namespace

bool holds_text(Target& memory, std::uint64_t address, const char* text) {
  std::uint64_t word = 0;
  for (const std::uint64_t first = address;; ++address, ++text) {
    if ((address == first || address % 8 == 0) && !memory.read(address / 8 * 8, word)) return false;
    if (static_cast<char>(word >> address % 8 * 8) != *text) return false;
    if (*text == '\0') return true;
  }
}

ExportedSymbols::ExportedSymbols(Target& memory, std::uint64_t begin) : memory_(memory) {
  LoadedElf elf;
  if (!describe_loaded_elf(memory, begin, elf)) return;
  bias_ = elf.bias;
  for (std::uint64_t index = 0; index < kLongestList; ++index) {
    Elf64_Dyn entry{};
    if (!read_bytes(memory, elf.dynamic + index * sizeof entry, &entry, sizeof entry)) break;
    // glibc has added the bias, and musl has not.
    const std::uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < begin ? bias_ : 0);
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SYMTAB) symbols_ = address;
    if (entry.d_tag == DT_STRTAB) names_ = address;
    if (entry.d_tag == DT_GNU_HASH) gnu_hash_ = address;
    if (entry.d_tag == DT_HASH) old_hash_ = address;
  }
}

std::uint32_t ExportedSymbols::half_word(std::uint64_t address) const {
  std::uint64_t word = 0;
  return memory_.read(address, word) ? static_cast<std::uint32_t>(word) : 0;
}

std::uint64_t ExportedSymbols::address_if_named(std::uint64_t index, const char* name) const {
  Elf64_Sym symbol{};
  const bool is_it =
      read_bytes(memory_, symbols_ + index * sizeof symbol, &symbol, sizeof symbol) &&
      symbol.st_shndx != SHN_UNDEF && holds_text(memory_, names_ + symbol.st_name, name);
  return is_it ? bias_ + symbol.st_value : 0;
}

std::uint64_t ExportedSymbols::find(const char* name) const {
  const bool is_gnu = gnu_hash_ != 0;
  const std::uint64_t table = is_gnu ? gnu_hash_ : old_hash_;
  const std::uint64_t count = half_word(table);
  if (count == 0) return 0;
  const std::uint64_t buckets = table + (is_gnu ? 16 + std::uint64_t{half_word(table + 8)} * 8 : 8);
  const std::uint64_t chains = buckets + count * 4;
  std::uint64_t index = half_word(buckets + (is_gnu ? gnu_hash(name) : old_hash(name)) % count * 4);
  for (unsigned tried = 0; index != 0 && tried < kLongestList; ++tried) {
    if (const std::uint64_t address = address_if_named(index, name)) return address;
    if (is_gnu) {
      index = (half_word(chains + (index - half_word(table + 4)) * 4) & 1) != 0 ? 0 : index + 1;
    } else {
      index = half_word(chains + index * 4);
    }
  }
  return 0;
}

}  // namespace callsift::unwinder
