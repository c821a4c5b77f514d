#include "unwinder/loaded_elf.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace callsift::unwinder {
namespace {

constexpr std::uint64_t kPageSize = 4096;

constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

void find_build_id(Target& target, const Elf64_Phdr& segment, LoadedElf& elf) {
  const std::uint64_t unit = segment.p_align == 8 ? 8 : 4;
  const std::uint64_t end = elf.bias + segment.p_vaddr + std::min(segment.p_memsz, kPageSize);
  struct {
    Elf64_Nhdr header;
    char name[4];
  } note{};
  for (std::uint64_t at = elf.bias + segment.p_vaddr;
       at + sizeof note <= end && read_bytes(target, at, &note, sizeof note);) {
    const std::uint64_t content = at + round_up(sizeof note.header + note.header.n_namesz, unit);
    if (note.header.n_type == NT_GNU_BUILD_ID && std::memcmp(note.name, "GNU", 4) == 0) {
      elf.build_id = content;
      elf.build_id_size = note.header.n_descsz;
      return;
    }
    at = content + round_up(note.header.n_descsz, unit);
  }
}

}  // namespace

bool read_bytes(Target& target, std::uint64_t address, void* out, std::size_t size) {
  for (std::size_t done = 0; done < size; done += 8) {
    std::uint64_t word = 0;
    if (!target.read(address + done, word)) return false;
    std::memcpy(static_cast<char*>(out) + done, &word, std::min<std::size_t>(8, size - done));
  }
  return true;
}

bool describe_loaded_elf(Target& target, std::uint64_t begin, LoadedElf& elf) {
  Elf64_Ehdr header;
  if (!read_bytes(target, begin, &header, sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;
  }
  const auto for_each_segment = [&](auto&& visit) {
    Elf64_Phdr segment;
    for (unsigned index = 0; index < header.e_phnum; ++index) {
      const std::uint64_t address = begin + header.e_phoff + index * sizeof segment;
      if (read_bytes(target, address, &segment, sizeof segment)) visit(segment);
    }
  };
  elf = {};
  std::uint64_t tables = 0;
  for_each_segment([&](const Elf64_Phdr& segment) {
    if (segment.p_type == PT_GNU_EH_FRAME) tables = segment.p_vaddr;
    if (segment.p_type != PT_LOAD) return;
    if (elf.end == 0) {
      elf.bias = begin - segment.p_vaddr / kPageSize * kPageSize;
      elf.first_mapping_end = round_up(elf.bias + segment.p_vaddr + segment.p_filesz, kPageSize);
    }
    const std::uint64_t start = elf.bias + segment.p_vaddr;
    const bool adjoins_code =
        elf.code_end == elf.end && start < round_up(elf.end, kPageSize) + kPageSize;
    elf.end = std::max(elf.end, start + segment.p_memsz);
    if ((segment.p_flags & PF_X) != 0 || adjoins_code) elf.code_end = elf.end;
  });
  for_each_segment([&](const Elf64_Phdr& segment) {
    if (segment.p_type == PT_LOAD && segment.p_flags == PF_R && tables != 0 &&
        tables - segment.p_vaddr < segment.p_filesz) {
      elf.tables_begin = elf.bias + segment.p_vaddr;
      elf.tables_end = elf.tables_begin + segment.p_filesz;
    }
    if (segment.p_type == PT_DYNAMIC) elf.dynamic = elf.bias + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && elf.build_id == 0) find_build_id(target, segment, elf);
  });
  if (tables != 0) elf.eh_frame_hdr = elf.bias + tables;
  return elf.end != 0;
}

}  // namespace callsift::unwinder
