#include "symbolizer/x86_64/relocations.hpp"

#include <cstring>

namespace callsift::symbolizer {
namespace {

std::uint64_t value_of_symbol(const ElfFile& file, std::size_t table, std::uint64_t index) {
  Elf64_Sym symbol{};
  const Bytes symbols = table < file.sections().size() ? file.sections()[table].bytes : Bytes();
  if (index < symbols.size() / sizeof symbol) {
    std::memcpy(&symbol, &symbols[index * sizeof symbol], sizeof symbol);
  }
  return symbol.st_value;
}

}  // namespace

std::vector<std::byte> relocated(const ElfFile& file, std::uint64_t address, Bytes bytes) {
  std::vector<std::byte> copy(bytes.begin(), bytes.end());
  for (const Section& section : file.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0) continue;
    Elf64_Rela entry{};
    for (std::size_t at = 0; at + sizeof entry <= section.bytes.size(); at += sizeof entry) {
      std::memcpy(&entry, &section.bytes[at], sizeof entry);
      const std::uint64_t offset = entry.r_offset - address;
      std::uint64_t pointer = entry.r_addend;
      if (offset >= copy.size() || copy.size() - offset < sizeof pointer) continue;
      if (ELF64_R_TYPE(entry.r_info) == R_X86_64_64) {
        pointer += value_of_symbol(file, section.header.sh_link, ELF64_R_SYM(entry.r_info));
      } else if (ELF64_R_TYPE(entry.r_info) != R_X86_64_RELATIVE) {
        continue;
      }
      std::memcpy(&copy[offset], &pointer, sizeof pointer);
    }
  }
  return copy;
}

}  // namespace callsift::symbolizer
