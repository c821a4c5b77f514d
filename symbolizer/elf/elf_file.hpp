// One ELF file, on disk or in memory, open for reading: its sections and its identity.
#pragma once

#include <gelf.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace callsift::symbolizer {

using Bytes = std::span<const std::byte>;

/// A file cannot be used. The message reads on from the file's name: "is not an ELF file".
struct UnusableFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Section {
  std::string_view name;
  GElf_Shdr header{};
  Elf_Scn* handle = nullptr;
  Bytes bytes;  // as stored; empty if they are not in the file

  bool holds(std::uint64_t address) const {
    return (header.sh_flags & SHF_ALLOC) != 0 && address - header.sh_addr < header.sh_size;
  }
};

/// Memory that is not cleared first, so that pages never written cost nothing.
struct Buffer {
  explicit Buffer(std::size_t length = 0) : data(new std::byte[length]), size(length) {}
  std::unique_ptr<std::byte[]> data;
  std::size_t size;
};

class ElfFile {
 public:
  /// All three throw UnusableFile. None blocks on a FIFO or opens a device.
  static ElfFile open(const std::string& path);
  static ElfFile borrow(int descriptor, const std::string& path);
  static ElfFile adopt(Buffer image);

  Elf* handle() const { return elf_.get(); }
  const std::string& path() const { return path_; }
  std::int64_t modified_ns() const { return modified_ns_; }
  Bytes bytes() const { return bytes_; }

  /// In the file's order, so that a section's number is its index.
  const std::vector<Section>& sections() const { return sections_; }
  /// Null unless the section is there with its contents.
  const Section* section(std::string_view name) const;
  const Section* code_section_at(std::uint64_t address) const;
  /// From the address to the end of its segment's bytes in the file.
  Bytes bytes_at(std::uint64_t address) const;
  const std::vector<GElf_Phdr>& segments() const { return segments_; }

  std::string build_id() const;
  bool has_dwarf() const { return section(".debug_info") || section(".zdebug_info"); }

 private:
  ElfFile() = default;
  void read_headers(Elf* elf);

  std::string path_;
  std::int64_t modified_ns_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  Buffer image_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  Bytes bytes_;
  std::vector<Section> sections_;
  std::vector<std::size_t> code_sections_;
  std::vector<GElf_Phdr> segments_;
};

std::string hexadecimal(const void* bytes, std::size_t size);

}  // namespace callsift::symbolizer
