#include "profiler/recorder/sink/files/loaded_file.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "profiler/recorder/sink/files/section_headers.hpp"

namespace callsift {
namespace {

// The process can write anything into its headers.
constexpr std::uint64_t kLargestImage = 1 << 30;
constexpr std::uint64_t kLargestNotes = 4096;

bool read_at(const Descriptor& file, std::uint64_t offset, std::span<std::byte> out) {
  return pread(file.get(), out.data(), out.size(), static_cast<off_t>(offset)) == std::ssize(out);
}

bool holds(const Descriptor& file, std::uint64_t offset, std::span<const std::byte> expected) {
  std::vector<std::byte> found(expected.size());
  return read_at(file, offset, found) && std::ranges::equal(found, expected);
}

}  // namespace

std::optional<LoadedFile> LoadedFile::find(Task task, std::span<const MapsLine> maps,
                                           const MapsLine& code) {
  LoadedFile file;
  file.memory_ = open_task_file(task, "mem");
  const auto is_the_code = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           file.bias_ + segment.p_vaddr - segment.p_offset == code.begin - code.offset;
  };
  // The file may be loaded twice, and a small one has its first page in several segments.
  for (const MapsLine& line : maps) {
    if (line.inode == code.inode && line.offset == 0 && line.begin <= code.begin &&
        file.read_headers(line.begin) && std::ranges::any_of(file.segments_, is_the_code)) {
      return file;
    }
  }
  return std::nullopt;
}

bool LoadedFile::read_headers(std::uint64_t address) {
  if (!read_at(memory_, address, std::as_writable_bytes(std::span(&header_, 1))) ||
      std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 ||
      header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_phentsize != sizeof(Elf64_Phdr)) {
    return false;
  }
  segments_.resize(header_.e_phnum);
  if (!read_at(memory_, address + header_.e_phoff, std::as_writable_bytes(std::span(segments_)))) {
    return false;
  }
  const auto first = std::ranges::find(segments_, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  if (first == segments_.end()) return false;
  bias_ = address - (first->p_vaddr - first->p_offset);
  return true;
}

bool LoadedFile::differs_from(const Descriptor& file) const {
  if (!holds(file, header_.e_phoff, std::as_bytes(std::span(segments_)))) return true;
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    if (segment.p_type != PT_NOTE) return false;
    std::vector<std::byte> notes(std::min(segment.p_filesz, kLargestNotes));
    return read_at(memory_, bias_ + segment.p_vaddr, notes) &&
           !holds(file, segment.p_offset, notes);
  });
}

bool LoadedFile::copy_segment(const Elf64_Phdr& segment, std::span<std::byte> image) const {
  const bool is_copied =
      read_at(memory_, bias_ + segment.p_vaddr, image.subspan(segment.p_offset, segment.p_filesz));
  return is_copied || (segment.p_flags & PF_W) != 0;  // code can be unwound without its data
}

Descriptor LoadedFile::rebuild() const {
  std::vector<std::byte> image(sizeof header_);
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_offset > kLargestImage || segment.p_filesz > kLargestImage - segment.p_offset) {
      return {};
    }
    image.resize(std::max(image.size(), segment.p_offset + segment.p_filesz));
    if (!copy_segment(segment, image)) return {};
  }
  add_section_headers(image, segments_, bias_);
  return memory_file_with(image);
}

Descriptor memory_file_with(std::span<const std::byte> image) {
  rlimit largest{};  // it holds for files in memory too, with a signal
  getrlimit(RLIMIT_FSIZE, &largest);
  Descriptor file = make_memory_file("callsift-module");
  const bool is_written = image.size() <= largest.rlim_cur &&
                          write(file.get(), image.data(), image.size()) == std::ssize(image);
  return is_written ? std::move(file) : Descriptor();
}

}  // namespace callsift
