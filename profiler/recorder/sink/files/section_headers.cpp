#include "profiler/recorder/sink/files/section_headers.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace callsift {
namespace {

class SectionTable {
 public:
  SectionTable(std::vector<std::byte>& image, std::span<const Elf64_Phdr> segments)
      : image_(image), segments_(segments) {}

  /// None unless one segment holds all these bytes.
  std::optional<std::uint64_t> offset_of(std::uint64_t address, std::uint64_t size) const {
    for (const Elf64_Phdr& segment : segments_) {
      const std::uint64_t within = address - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && within < segment.p_filesz &&
          size <= segment.p_filesz - within) {
        return segment.p_offset + within;
      }
    }
    return std::nullopt;
  }

  template <class Value>
  std::optional<Value> read(std::uint64_t address) const {
    const std::optional<std::uint64_t> offset = offset_of(address, sizeof(Value));
    if (!offset) return std::nullopt;
    Value value;
    std::memcpy(&value, &image_[*offset], sizeof value);
    return value;
  }

  void write(std::uint64_t address, const Elf64_Dyn& entry) {
    if (const auto offset = offset_of(address, sizeof entry)) {
      std::memcpy(&image_[*offset], &entry, sizeof entry);
    }
  }

  /// Returns the section's index, or 0 if it is empty or lies outside the segments.
  Elf64_Word add(std::string_view name, Elf64_Shdr section) {
    const std::optional<std::uint64_t> offset = offset_of(section.sh_addr, section.sh_size);
    if (!offset || section.sh_size == 0) return 0;
    section.sh_name = add_name(name);
    section.sh_flags |= SHF_ALLOC;
    section.sh_offset = *offset;
    sections_.push_back(section);
    return static_cast<Elf64_Word>(sections_.size() - 1);
  }

  void append_to_image() {
    const Elf64_Word name = add_name(".shstrtab");
    sections_.push_back({.sh_name = name,
                         .sh_type = SHT_STRTAB,
                         .sh_offset = image_.size(),
                         .sh_size = names_.size()});
    append(std::as_bytes(std::span(names_)));
    image_.resize(image_.size() + -image_.size() % alignof(Elf64_Shdr));
    Elf64_Ehdr header;
    std::memcpy(&header, image_.data(), sizeof header);
    header.e_shoff = image_.size();
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = static_cast<Elf64_Half>(sections_.size());
    header.e_shstrndx = static_cast<Elf64_Half>(sections_.size() - 1);
    std::memcpy(image_.data(), &header, sizeof header);
    append(std::as_bytes(std::span(sections_)));
  }

 private:
  Elf64_Word add_name(std::string_view name) {
    const auto offset = static_cast<Elf64_Word>(names_.size());
    names_.append(name).push_back('\0');
    return offset;
  }
  void append(std::span<const std::byte> bytes) {
    image_.insert(image_.end(), bytes.begin(), bytes.end());
  }

  std::vector<std::byte>& image_;
  std::span<const Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_ = std::vector<Elf64_Shdr>(1);
  std::string names_ = std::string(1, '\0');
};

using Tags = std::map<Elf64_Sxword, std::uint64_t>;

bool is_pointer(Elf64_Sxword tag) {
  constexpr Elf64_Sxword kRelr = 36;  // which old headers lack
  return tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_PLTGOT || tag == DT_STRTAB ||
         tag == DT_SYMTAB || tag == DT_VERSYM || tag == DT_RELA || tag == DT_JMPREL || tag == kRelr;
}

// glibc adds the bias to these pointers where it can write them, and musl never does.
Tags restore_dynamic_section(SectionTable& table, const Elf64_Phdr& dynamic, std::uint64_t bias) {
  Tags tags;
  for (std::uint64_t at = 0; at < dynamic.p_filesz; at += sizeof(Elf64_Dyn)) {
    std::optional<Elf64_Dyn> entry = table.read<Elf64_Dyn>(dynamic.p_vaddr + at);
    if (!entry || entry->d_tag == DT_NULL) break;
    if (is_pointer(entry->d_tag) && table.offset_of(entry->d_un.d_ptr - bias, 1)) {
      entry->d_un.d_ptr -= bias;
      table.write(dynamic.p_vaddr + at, *entry);
    }
    tags[entry->d_tag] = entry->d_un.d_val;
  }
  return tags;
}

// Only the hash tables tell. In GNU's, the chain that starts last ends at the last symbol.
std::uint64_t count_symbols(const SectionTable& table, Tags& tags) {
  const auto word = [&](std::uint64_t address, std::uint64_t index) {
    return table.read<Elf64_Word>(address + index * sizeof(Elf64_Word));
  };
  if (tags[DT_HASH] != 0) return word(tags[DT_HASH], 1).value_or(0);
  struct GnuHash {
    Elf64_Word buckets, first_symbol, filter_words, shift;
  };
  const auto hash = table.read<GnuHash>(tags[DT_GNU_HASH]);
  if (tags[DT_GNU_HASH] == 0 || !hash) return 0;
  const std::uint64_t buckets =
      tags[DT_GNU_HASH] + sizeof(GnuHash) + hash->filter_words * sizeof(Elf64_Xword);
  const std::uint64_t buckets_size = hash->buckets * sizeof(Elf64_Word);
  if (!table.offset_of(buckets, buckets_size)) return 0;
  std::uint64_t last = 0;
  for (Elf64_Word bucket = 0; bucket < hash->buckets; ++bucket) {
    last = std::max<std::uint64_t>(last, word(buckets, bucket).value_or(0));
  }
  if (last < hash->first_symbol) return hash->first_symbol;
  while (word(buckets + buckets_size, last - hash->first_symbol).value_or(1) % 2 == 0) ++last;
  return last + 1;
}

void add_symbols(SectionTable& table, Tags tags) {
  const std::uint64_t count = count_symbols(table, tags);
  const Elf64_Word strings = table.add(
      ".dynstr", {.sh_type = SHT_STRTAB, .sh_addr = tags[DT_STRTAB], .sh_size = tags[DT_STRSZ]});
  const Elf64_Word symbols = table.add(".dynsym", {.sh_type = SHT_DYNSYM,
                                                   .sh_addr = tags[DT_SYMTAB],
                                                   .sh_size = count * sizeof(Elf64_Sym),
                                                   .sh_link = strings,
                                                   .sh_info = 1,
                                                   .sh_entsize = sizeof(Elf64_Sym)});
  if (tags[DT_VERSYM] == 0) return;
  table.add(".gnu.version", {.sh_type = SHT_GNU_versym,
                             .sh_addr = tags[DT_VERSYM],
                             .sh_size = count * sizeof(Elf64_Versym),
                             .sh_link = symbols,
                             .sh_entsize = sizeof(Elf64_Versym)});
}

void add_unwind_table(SectionTable& table, const Elf64_Phdr& index) {
  constexpr std::uint8_t kRelative32Bits = 0x1b;  // what every linker uses
  if (table.read<std::uint8_t>(index.p_vaddr + 1) != kRelative32Bits) return;
  const std::uint64_t pointer = index.p_vaddr + 4;
  const std::uint64_t begin = pointer + table.read<std::int32_t>(pointer).value_or(0);
  // Each entry starts with its length. The table ends with a 0, or else with its segment.
  std::uint64_t size = 0;
  while (const std::uint64_t length = table.read<Elf64_Word>(begin + size).value_or(0)) {
    if (!table.offset_of(begin, size + sizeof(Elf64_Word) + length)) break;
    size += sizeof(Elf64_Word) + length;
  }
  table.add(".eh_frame", {.sh_type = SHT_PROGBITS, .sh_addr = begin, .sh_size = size});
}

}  // namespace

void add_section_headers(std::vector<std::byte>& image, std::span<const Elf64_Phdr> segments,
                         std::uint64_t bias) {
  SectionTable table(image, segments);
  for (const Elf64_Phdr& segment : segments) {
    const auto add_whole = [&](std::string_view name, Elf64_Word type, Elf64_Xword flags = 0) {
      table.add(name, {.sh_type = type,
                       .sh_flags = flags,
                       .sh_addr = segment.p_vaddr,
                       .sh_size = segment.p_filesz,
                       .sh_addralign = type == SHT_NOTE ? segment.p_align : 1});
    };
    if (segment.p_type == PT_NOTE) {
      add_whole(".note", SHT_NOTE);
    } else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      add_whole(".text", SHT_PROGBITS, SHF_EXECINSTR);
    } else if (segment.p_type == PT_GNU_EH_FRAME) {
      add_whole(".eh_frame_hdr", SHT_PROGBITS);
      add_unwind_table(table, segment);
    } else if (segment.p_type == PT_DYNAMIC) {
      add_symbols(table, restore_dynamic_section(table, segment, bias));
    }
  }
  table.append_to_image();
}

}  // namespace callsift
