#include "symbolizer/elf/unwind_entries.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <unordered_map>

namespace callsift::symbolizer {
namespace {

constexpr std::uint8_t kFormatMask = 0x0f;
constexpr std::uint8_t kBaseMask = 0x70;

struct Table {
  std::uint64_t address = 0;
  Bytes bytes;
};

/// 0 for the formats of variable size, which no toolchain uses for addresses.
std::size_t size_of(std::uint8_t encoding) {
  switch (encoding & kFormatMask) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
      return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return 8;
    default:
      return 0;
  }
}

std::uint64_t read_value(const void* at, std::uint8_t encoding) {
  std::uint64_t value = 0;
  std::memcpy(&value, at, size_of(encoding));
  return (encoding & kFormatMask) == DW_EH_PE_sdata4 ? static_cast<std::int32_t>(value) : value;
}

Table find_table(const ElfFile& file) {
  if (const Section* section = file.section(".eh_frame")) {
    return {section->header.sh_addr, section->bytes};
  }
  // Section headers can be stripped too; the segment that the runtime uses cannot.
  for (const GElf_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    const Bytes header = file.bytes_at(segment.p_vaddr);
    if (header.size() < 8 || header[1] != std::byte{DW_EH_PE_pcrel | DW_EH_PE_sdata4}) continue;
    const std::uint64_t address = segment.p_vaddr + 4 + read_value(&header[4], DW_EH_PE_sdata4);
    return {address, file.bytes_at(address)};
  }
  return {};
}

std::uint8_t address_encoding(const Dwarf_CIE& cie) {
  std::size_t at = 0;
  for (const char letter : std::string_view(cie.augmentation)) {
    if (!cie.augmentation_data || at >= cie.augmentation_data_size) break;
    if (letter == 'R') return cie.augmentation_data[at];
    if (letter == 'P') at += 1 + size_of(cie.augmentation_data[at]);
    if (letter == 'L') at += 1;
  }
  return DW_EH_PE_absptr;
}

}  // namespace

UnwindEntries read_unwind_entries(const ElfFile& file) {
  const Table table = find_table(file);
  if (table.bytes.empty()) return {};
  Elf_Data data{.d_buf = const_cast<std::byte*>(table.bytes.data()), .d_size = table.bytes.size()};
  const auto* identification = reinterpret_cast<const unsigned char*>(file.bytes().data());

  std::vector<UnwindEntries::Range> ranges;
  std::unordered_map<Dwarf_Off, std::uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(identification, &data, true, offset, &next, &entry) == 0 && next > offset;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[offset] = address_encoding(entry.cie);
      continue;
    }
    const auto cie = encodings.find(entry.fde.CIE_pointer);
    if (cie == encodings.end()) continue;
    const std::uint8_t encoding = cie->second;
    const std::size_t size = size_of(encoding);
    if (size == 0 || entry.fde.start + 2 * size > entry.fde.end) continue;
    std::uint64_t begin = read_value(entry.fde.start, encoding);
    if ((encoding & kBaseMask) == DW_EH_PE_pcrel) {
      begin += table.address + (entry.fde.start - static_cast<const std::uint8_t*>(data.d_buf));
    }
    ranges.push_back({begin, begin + read_value(entry.fde.start + size, encoding)});
  }
  return UnwindEntries(std::move(ranges));
}

}  // namespace callsift::symbolizer
