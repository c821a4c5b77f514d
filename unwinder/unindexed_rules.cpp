#include "unwinder/unindexed_rules.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "unwinder/x86_64/system_call.hpp"

#ifndef SHF_COMPRESSED  // before glibc 2.22
#define SHF_COMPRESSED (1 << 11)
#endif

namespace callsift::unwinder {
namespace {

// A length, a pointer to the common entry, an address and a size, of four bytes or more each.
constexpr std::size_t kSmallestEntry = 16;

template <class Value>
Value read_at(const char* place) {
  Value value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

class MappedElf {
 public:
  explicit MappedElf(const char* path) {
    const long file = system_call(SYS_open, path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    const long size = system_call(SYS_lseek, file, 0, SEEK_END);
    void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, static_cast<int>(file), 0);
    system_call(SYS_close, file);
    if (mapping != MAP_FAILED) bytes_ = {static_cast<char*>(mapping), static_cast<size_t>(size)};
  }
  MappedElf(const MappedElf&) = delete;
  MappedElf& operator=(const MappedElf&) = delete;
  ~MappedElf() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  /// Empty unless the file holds it all.
  std::string_view part(std::uint64_t offset, std::uint64_t size) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) return {};
    return {bytes_.data() + offset, size};
  }

  /// All zero if there is none, or it is compressed.
  Elf64_Shdr section(std::string_view name) const {
    if (bytes_.size() < sizeof(Elf64_Ehdr)) return {};
    const auto file = read_at<Elf64_Ehdr>(bytes_.data());
    const std::string_view table = part(file.e_shoff, file.e_shnum * sizeof(Elf64_Shdr));
    if (table.empty() || file.e_shstrndx >= file.e_shnum) return {};
    const auto names = read_at<Elf64_Shdr>(&table[file.e_shstrndx * sizeof(Elf64_Shdr)]);
    for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Shdr)) {
      const auto found = read_at<Elf64_Shdr>(&table[offset]);
      const std::string_view text = part(names.sh_offset + found.sh_name, name.size() + 1);
      if (text.starts_with(name) && text.back() == '\0' && found.sh_type != SHT_NOBITS &&
          (found.sh_flags & SHF_COMPRESSED) == 0 && !part(found.sh_offset, found.sh_size).empty()) {
        return found;
      }
    }
    return {};
  }

 private:
  std::string_view bytes_;
};

template <class Visit>
void for_each_entry(std::string_view section, Visit visit) {
  for (std::size_t offset = 0; offset + kSmallestEntry <= section.size();) {
    const std::size_t size = 4 + std::size_t{read_at<std::uint32_t>(&section[offset])};
    if (size < kSmallestEntry || size > section.size() - offset) return;
    visit(offset, size, read_at<std::uint32_t>(&section[offset + 4]));
    offset += size;
  }
}

// Every toolchain writes a function's address as 32 bits from its own place. libunwind reads the
// entry properly, and refuses it if that was wrong.
UnindexedRule* index_eh_frame(std::string_view section, std::uint64_t address, UnindexedRule* out) {
  for_each_entry(section, [&](std::size_t offset, std::size_t, std::uint32_t common) {
    const std::uint64_t entry = address + offset;
    if (common != 0) *out++ = {entry + 8 + read_at<std::int32_t>(&section[offset + 8]), entry};
  });
  return out;
}

// Rewrites it as an `.eh_frame`, from which it differs only in the first fields of each entry.
UnindexedRule* index_debug_frame(std::span<char> section, std::uint64_t bias, UnindexedRule* out) {
  const auto rewrite = [&](std::size_t offset, std::size_t size, std::uint32_t common) {
    char* entry = &section[offset];
    const auto back = static_cast<std::uint32_t>(common == UINT32_MAX ? 0 : offset + 4 - common);
    std::memcpy(entry + 4, &back, sizeof back);
    if (back == 0 && entry[8] == 4 && entry[9] == '\0') {
      // Version 4 adds the sizes of an address and of a segment. Zeros do nothing.
      entry[8] = 3;
      std::memmove(entry + 10, entry + 12, size - 12);
      entry[size - 2] = entry[size - 1] = 0;
    } else if (back != 0 && read_at<std::uint64_t>(entry + 8) != 0) {
      const std::uint64_t start = read_at<std::uint64_t>(entry + 8) + bias;
      std::memcpy(entry + 8, &start, sizeof start);
      *out++ = {start, reinterpret_cast<std::uint64_t>(entry)};
    }
  };
  for_each_entry({section.data(), section.size()}, rewrite);
  return out;
}

std::span<UnindexedRule> index_rules(const MappedElf& file, std::uint64_t bias, bool has_index,
                                     auto allocate) {
  const Elf64_Shdr loaded = has_index ? Elf64_Shdr{} : file.section(".eh_frame");
  const Elf64_Shdr debug = file.section(".debug_frame");
  const std::size_t most = (loaded.sh_size + debug.sh_size) / kSmallestEntry;
  void* memory = most != 0 ? allocate(most * sizeof(UnindexedRule) + debug.sh_size) : nullptr;
  if (memory == nullptr) return {};

  auto* rules = static_cast<UnindexedRule*>(memory);
  const std::span copy(reinterpret_cast<char*>(rules + most), debug.sh_size);
  std::ranges::copy(file.part(debug.sh_offset, debug.sh_size), copy.begin());
  UnindexedRule* end =
      index_eh_frame(file.part(loaded.sh_offset, loaded.sh_size), bias + loaded.sh_addr, rules);
  end = index_debug_frame(copy, bias, end);
  std::ranges::sort(rules, end, {}, &UnindexedRule::start);
  return {rules, end};
}

std::uint32_t count_indexed(const dl_phdr_info& module) {
  for (const Elf64_Phdr& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_GNU_EH_FRAME || segment.p_memsz < 12) continue;
    const auto* header = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
    return header[2] == '\xff' ? 0 : read_at<std::uint32_t>(header + 8);
  }
  return 0;
}

}  // namespace

std::span<const UnindexedRule> find_unindexed_rules(const dl_phdr_info& module, bool is_executable,
                                                    void* (*allocate)(std::size_t)) {
  // Opening every library would slow every start. The linker's stubs alone get this many entries.
  constexpr std::uint32_t kStubEntries = 3;
  const std::uint32_t indexed = count_indexed(module);
  if (!is_executable && indexed > kStubEntries) return {};
  const MappedElf file(is_executable ? "/proc/self/exe" : module.dlpi_name);
  // It is another file if the loader was run by hand.
  const std::string_view segments(reinterpret_cast<const char*>(module.dlpi_phdr),
                                  module.dlpi_phnum * sizeof(Elf64_Phdr));
  if (file.part(sizeof(Elf64_Ehdr), segments.size()) != segments) return {};

  return index_rules(file, module.dlpi_addr, indexed != 0, allocate);
}

std::span<UnindexedRule> find_unindexed_rules(const char* path, std::uint64_t bias, bool has_index,
                                              void* (*allocate)(void*, std::size_t), void* owner) {
  return index_rules(MappedElf(path), bias, has_index,
                     [&](std::size_t size) { return allocate(owner, size); });
}

}  // namespace callsift::unwinder
