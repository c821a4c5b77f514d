#include "symbolizer/x86_64/references.hpp"

#include <cstring>

namespace callsift::symbolizer {

void find_references(const ElfFile& file, References& references) {
  GElf_Ehdr header{};
  const bool is_fixed = gelf_getehdr(file.handle(), &header) != nullptr && header.e_type == ET_EXEC;
  for (const Section& section : file.sections()) {
    if ((section.header.sh_flags & SHF_EXECINSTR) == 0) continue;
    const auto* code = reinterpret_cast<const std::uint8_t*>(section.bytes.data());
    std::int32_t operand = 0;
    for (std::size_t at = 2; at + sizeof operand <= section.bytes.size(); ++at) {
      const std::uint8_t last = code[at - 1];
      const bool is_call_or_jump = last == 0xe8 || last == 0xe9;
      const bool is_lea = code[at - 2] == 0x8d && (last & 0xc7) == 0x05;
      const bool is_mov = is_fixed && (last & 0xf8) == 0xb8;
      if (!is_call_or_jump && !is_lea && !is_mov) continue;
      std::memcpy(&operand, code + at, sizeof operand);
      const std::uint64_t address = section.header.sh_addr + at;
      const auto found = references.find((is_mov ? 0 : address + sizeof operand) + operand);
      if (found != references.end()) found->second.push_back(address);
    }
  }
}

}  // namespace callsift::symbolizer
