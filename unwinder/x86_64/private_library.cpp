#include "unwinder/x86_64/private_library.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace callsift::unwinder {
namespace {

constexpr std::uint64_t kPageSize = 4096;

struct Headers {
  Elf64_Ehdr file;
  std::array<Elf64_Phdr, 32> segments;
};

constexpr std::uint64_t page_start(std::uint64_t address) { return address & -kPageSize; }
constexpr std::uint64_t page_end(std::uint64_t address) {
  return page_start(address + kPageSize - 1);
}

std::span<const Elf64_Phdr> read_segments(int file, Headers& headers) {
  const Elf64_Ehdr& header = headers.file;
  // Not `pread`, which is a cancellation point.
  if (syscall(SYS_pread64, file, &headers, sizeof headers, 0L) != sizeof headers ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_machine != EM_X86_64 || header.e_type != ET_DYN || header.e_phoff != sizeof header ||
      header.e_phnum > headers.segments.size()) {
    return {};
  }
  return {headers.segments.data(), header.e_phnum};
}

// Over memory that is already there, and zero.
bool map_segment(int file, std::uint64_t bias, const Elf64_Phdr& segment) {
  const int rights = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                     ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const std::uint64_t begin = page_start(bias + segment.p_vaddr);
  const std::uint64_t end = bias + segment.p_vaddr + segment.p_filesz;
  if (segment.p_filesz == 0) return true;
  if (mmap(reinterpret_cast<void*>(begin), end - begin, rights, MAP_PRIVATE | MAP_FIXED, file,
           static_cast<off_t>(page_start(segment.p_offset))) == MAP_FAILED) {
    return false;
  }
  if (segment.p_memsz > segment.p_filesz && (rights & PROT_WRITE) != 0) {
    std::memset(reinterpret_cast<void*>(end), 0, page_end(end) - end);
  }
  return true;
}

// An even entry is the place of a pointer. An odd one has a bit for each of the next 63.
void apply_packed(std::span<const std::uint64_t> entries, std::uint64_t bias) {
  auto* next = reinterpret_cast<std::uint64_t*>(bias);
  for (const std::uint64_t entry : entries) {
    if (entry % 2 == 0) {
      next = reinterpret_cast<std::uint64_t*>(bias + entry);
      *next++ += bias;
      continue;
    }
    for (unsigned bit = 1; bit < 64; ++bit, ++next) {
      if ((entry >> bit & 1) != 0) *next += bias;
    }
  }
}

bool apply(const Elf64_Rela& relocation, const PrivateLibrary& library, Imports* imports) {
  auto& place = *reinterpret_cast<std::uint64_t*>(library.begin + relocation.r_offset);
  const Elf64_Sym& symbol = library.symbols.symbol_of(relocation);
  switch (ELF64_R_TYPE(relocation.r_info)) {
    case R_X86_64_RELATIVE:
      place = library.begin + relocation.r_addend;
      return true;
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
      place =
          symbol.st_shndx != SHN_UNDEF
              ? library.begin + symbol.st_value
              : reinterpret_cast<std::uint64_t>(imports(library.symbols.name_of(symbol),
                                                        ELF64_ST_BIND(symbol.st_info) == STB_WEAK));
      place += relocation.r_addend;
      return true;
    case R_X86_64_NONE:
    case R_X86_64_DTPMOD64:
    case R_X86_64_DTPOFF64:
    case R_X86_64_TPOFF64:
    case R_X86_64_TLSDESC:
      return true;
    default:
      return false;
  }
}

std::optional<PrivateLibrary> map_and_link(int file, std::span<const Elf64_Phdr> segments,
                                           std::uint64_t begin, std::uint64_t size,
                                           Imports* imports) {
  const Elf64_Dyn* dynamic = nullptr;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && !map_segment(file, begin, segment)) return {};
    if (segment.p_type == PT_DYNAMIC)
      dynamic = reinterpret_cast<Elf64_Dyn*>(begin + segment.p_vaddr);
  }
  if (dynamic == nullptr) return {};
  const PrivateLibrary library{begin, begin + size, {begin, dynamic}};
  apply_packed(library.symbols.packed_relocations(), begin);
  for (const std::span<const Elf64_Rela> table : library.symbols.relocations()) {
    for (const Elf64_Rela& relocation : table) {
      if (!apply(relocation, library, imports)) return {};
    }
  }
  return library;
}

}  // namespace

std::optional<PrivateLibrary> map_private_library(int file, Imports* imports) {
  Headers headers;
  const std::span<const Elf64_Phdr> segments = read_segments(file, headers);
  const auto file_size = static_cast<std::uint64_t>(syscall(SYS_lseek, file, 0L, SEEK_END));
  std::uint64_t size = 0;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_offset + segment.p_filesz > file_size) return {};  // it was cut short
    size = std::max(size, page_end(segment.p_vaddr + segment.p_memsz));
  }
  void* area = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) return {};
  const auto library =
      map_and_link(file, segments, reinterpret_cast<std::uint64_t>(area), size, imports);
  if (!library) munmap(area, size);
  return library;
}

}  // namespace callsift::unwinder
