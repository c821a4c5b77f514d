#include "symbolizer/elf/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace callsift::symbolizer {
namespace {

void start_libelf() { [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT); }

[[noreturn]] void throw_unreadable(int error) {
  if (error == ENOENT) throw UnusableFile("is missing");
  throw UnusableFile(fmt::format("cannot be read ({})", std::generic_category().message(error)));
}

void require_regular(const struct stat& status) {
  if (!S_ISREG(status.st_mode)) throw UnusableFile("is not a regular file");
}

Bytes slice(Bytes all, std::uint64_t offset, std::uint64_t size) {
  return offset <= all.size() && size <= all.size() - offset ? all.subspan(offset, size) : Bytes{};
}

}  // namespace

ElfFile ElfFile::open(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) throw_unreadable(errno);
  require_regular(status);
  // O_NONBLOCK, in case a FIFO took the file's place just now.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) throw_unreadable(errno);
  decltype(file_) owner(::fdopen(descriptor, "r"), std::fclose);
  if (!owner) {
    ::close(descriptor);
    throw std::bad_alloc();
  }
  ElfFile file = borrow(descriptor, path);
  file.file_ = std::move(owner);
  return file;
}

ElfFile ElfFile::borrow(int descriptor, const std::string& path) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) throw_unreadable(errno);
  require_regular(status);
  start_libelf();
  ElfFile file;
  file.path_ = path;
  file.modified_ns_ = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  file.read_headers(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
  return file;
}

ElfFile ElfFile::adopt(Buffer image) {
  start_libelf();
  ElfFile file;
  file.image_ = std::move(image);
  file.read_headers(elf_memory(reinterpret_cast<char*>(file.image_.data.get()), file.image_.size));
  return file;
}

void ElfFile::read_headers(Elf* elf) {
  elf_.reset(elf);
  GElf_Ehdr header;
  if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
    throw UnusableFile("is not an ELF file");
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw UnusableFile("is not a 64-bit little-endian ELF file");
  }
  std::size_t size = 0;
  const char* start = elf_rawfile(elf, &size);
  if (!start) throw UnusableFile(fmt::format("cannot be read ({})", elf_errmsg(-1)));
  bytes_ = std::as_bytes(std::span(start, size));

  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment); ++i) segments_.push_back(segment);

  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return;
  for (Section section; (section.handle = elf_getscn(elf, sections_.size())); section = {}) {
    if (!gelf_getshdr(section.handle, &section.header)) break;
    if (const char* name = elf_strptr(elf, names, section.header.sh_name)) section.name = name;
    if (section.header.sh_type != SHT_NOBITS) {
      section.bytes = slice(bytes_, section.header.sh_offset, section.header.sh_size);
    }
    if (section.header.sh_flags & SHF_EXECINSTR) code_sections_.push_back(sections_.size());
    sections_.push_back(section);
  }
}

const Section* ElfFile::section(std::string_view name) const {
  for (const Section& candidate : sections_) {
    if (candidate.name == name && !candidate.bytes.empty()) return &candidate;
  }
  return nullptr;
}

const Section* ElfFile::code_section_at(std::uint64_t address) const {
  for (const std::size_t index : code_sections_) {
    if (sections_[index].holds(address)) return &sections_[index];
  }
  return nullptr;
}

Bytes ElfFile::bytes_at(std::uint64_t address) const {
  for (const GElf_Phdr& segment : segments_) {
    const std::uint64_t offset = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz) {
      return slice(bytes_, segment.p_offset + offset, segment.p_filesz - offset);
    }
  }
  return {};
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(handle(), &id);
  return size > 0 ? hexadecimal(id, size) : "";
}

std::string hexadecimal(const void* bytes, std::size_t size) {
  const std::span all(static_cast<const unsigned char*>(bytes), size);
  return fmt::format("{:02x}", fmt::join(all, ""));
}

}  // namespace callsift::symbolizer
