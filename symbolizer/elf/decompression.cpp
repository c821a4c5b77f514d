#include "symbolizer/elf/decompression.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace callsift::symbolizer {
namespace {

constexpr std::array kNeededSections = {
    ".debug_info",        ".debug_abbrev", ".debug_str",      ".debug_line",   ".debug_addr",
    ".debug_str_offsets", ".debug_types",  ".debug_line_str", ".debug_ranges", ".debug_rnglists",
};
constexpr Elf64_Word kZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 does not define
// The most that deflate can reach. Real debug information stays far below it in any format.
constexpr std::size_t kLargestRatio = 1032;
constexpr std::size_t kLargestMiniDebugInfo = std::size_t{256} << 20;

// Before binutils 2.26: "ZLIB", and the plain size in big-endian.
constexpr std::size_t kGnuHeaderSize = 12;

bool is_in_gnu_form(const Section& section) { return section.name.starts_with(".zdebug"); }

bool is_compressed(const Section* section) {
  return (section->header.sh_flags & SHF_COMPRESSED) != 0 || is_in_gnu_form(*section);
}

[[noreturn]] void throw_corrupt(const Section& section) {
  throw UnusableFile(fmt::format("has a {} section that does not unpack", section.name));
}

Elf64_Chdr compression_header(const Section& section) {
  Elf64_Chdr header;
  if (section.bytes.size() < sizeof header) throw_corrupt(section);
  std::memcpy(&header, section.bytes.data(), sizeof header);
  if (is_in_gnu_form(section)) {
    std::memcpy(&header.ch_size, &section.bytes[4], sizeof header.ch_size);
    header = {.ch_type = ELFCOMPRESS_ZLIB, .ch_size = be64toh(header.ch_size)};
  }
  if (header.ch_size / kLargestRatio > section.bytes.size()) throw_corrupt(section);
  return header;
}

void unpack(const Section& section, std::byte* out) {
  const Elf64_Chdr header = compression_header(section);
  const Bytes in = section.bytes.subspan(is_in_gnu_form(section) ? kGnuHeaderSize : sizeof header);
  bool whole = false;
  if (header.ch_type == ELFCOMPRESS_ZLIB) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    whole = inflater && libdeflate_zlib_decompress(inflater.get(), in.data(), in.size(), out,
                                                   header.ch_size, nullptr) == LIBDEFLATE_SUCCESS;
  } else if (header.ch_type == kZstd) {
    whole = ZSTD_decompress(out, header.ch_size, in.data(), in.size()) == header.ch_size;
  }
  if (!whole) throw_corrupt(section);
}

}  // namespace

std::optional<ElfFile> unpack_dwarf(const ElfFile& file) {
  std::vector<const Section*> sections;
  for (const char* name : kNeededSections) {
    if (const Section* section = file.section(name)) sections.push_back(section);
  }
  if (std::none_of(sections.begin(), sections.end(), is_compressed)) return std::nullopt;

  // The layout: file header, section headers (null, the sections, their names), then contents.
  std::vector<Elf64_Shdr> headers(1);
  std::string names(1, '\0');
  std::size_t size = sizeof(Elf64_Ehdr) + (sections.size() + 2) * sizeof(Elf64_Shdr);
  for (const Section* section : sections) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = SHT_PROGBITS,
                       .sh_offset = size,
                       .sh_size = is_compressed(section) ? compression_header(*section).ch_size
                                                         : section->bytes.size()});
    names.append(section->name).push_back('\0');
    size += headers.back().sh_size;
  }
  headers.push_back({.sh_type = SHT_STRTAB, .sh_offset = size, .sh_size = names.size()});

  Elf64_Ehdr header;
  std::memcpy(&header, file.bytes().data(), sizeof header);
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = sizeof header;
  header.e_shnum = static_cast<Elf64_Half>(headers.size());
  header.e_shstrndx = static_cast<Elf64_Half>(headers.size() - 1);

  Buffer image(size + names.size());
  std::byte* const start = image.data.get();
  std::memcpy(start, &header, sizeof header);
  std::memcpy(start + header.e_shoff, headers.data(), headers.size() * sizeof(Elf64_Shdr));
  std::memcpy(start + size, names.data(), names.size());
  for (std::size_t i = 0; i < sections.size(); ++i) {
    std::byte* const out = start + headers[i + 1].sh_offset;
    if (is_compressed(sections[i])) {
      unpack(*sections[i], out);
    } else {
      std::copy(sections[i]->bytes.begin(), sections[i]->bytes.end(), out);
    }
  }
  return ElfFile::adopt(std::move(image));
}

std::vector<std::byte> unpack_section(const Section& section) {
  if (!is_compressed(&section)) return {section.bytes.begin(), section.bytes.end()};
  std::vector<std::byte> bytes(compression_header(section).ch_size);
  unpack(section, bytes.data());
  return bytes;
}

std::optional<ElfFile> unpack_mini_debug_info(const ElfFile& file) {
  const Section* section = file.section(".gnu_debugdata");
  if (!section) return std::nullopt;
  const Bytes in = section->bytes;
  // An xz stream does not start with its size, so guess, and guess higher while it does not fit.
  for (std::size_t size = in.size() * 16;; size *= 4) {
    Buffer image(std::min(size, kLargestMiniDebugInfo));
    std::uint64_t memory_limit = kLargestMiniDebugInfo;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const std::uint8_t*>(in.data()), &read,
        in.size(), reinterpret_cast<std::uint8_t*>(image.data.get()), &written, image.size);
    if (result == LZMA_BUF_ERROR && size < kLargestMiniDebugInfo) continue;
    if (result != LZMA_OK) return std::nullopt;
    image.size = written;
    try {
      return ElfFile::adopt(std::move(image));
    } catch (const UnusableFile&) {
      return std::nullopt;
    }
  }
}

}  // namespace callsift::symbolizer
