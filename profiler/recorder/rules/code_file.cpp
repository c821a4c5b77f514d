#include "profiler/recorder/rules/code_file.hpp"

#include <algorithm>
#include <cstring>

#include "model/system_files.hpp"

namespace callsift {
namespace {

std::uint64_t page_start(std::uint64_t address) { return address / kPageSize * kPageSize; }

}  // namespace

CodeFile::CodeFile(const Module& module, const Descriptor& descriptor)
    : module_(module), descriptor_(descriptor) {
  Elf64_Ehdr header{};
  if (!read_bytes(&header, sizeof header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return;
  }
  segments_.resize(header.e_phnum);
  read_bytes(segments_.data(), std::span(segments_).size_bytes(), header.e_phoff);
}

Placement CodeFile::place(std::uint64_t bias) const {
  Placement placed{.bias = bias};
  for (const Elf64_Phdr& segment : segments_) {
    const std::uint64_t start = bias + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) placed.code.eh_frame_hdr = start;
    if (segment.p_type != PT_LOAD) continue;
    if (placed.end == 0) placed.begin = page_start(start);
    placed.end = std::max(placed.end, start + segment.p_memsz);
    if ((segment.p_flags & PF_X) == 0) continue;
    if (placed.code.end == 0) placed.code.begin = page_start(start);
    placed.code.end = placed.end;
  }
  placed.code.is_loader = glibc_part(module_.path) == "ld";
  return placed;
}

Placement CodeFile::place(const MapsLine& line) const {
  // Segments may share a page of the file, so that alone does not say which was mapped.
  const auto code = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           line.offset >= page_start(segment.p_offset) &&
           line.offset < segment.p_offset + segment.p_filesz;
  });
  if (code == segments_.end())
    return {line.begin - line.offset, line.begin, line.end, {line.begin, line.end}};
  Placement placed = place(line.begin - line.offset + code->p_offset - code->p_vaddr);
  // The mapping may be a part of the segment, as after `mprotect`.
  placed.code.begin = placed.bias + page_start(code->p_vaddr);
  placed.code.end = placed.bias + code->p_vaddr + code->p_memsz;
  return placed;
}

std::uint64_t CodeFile::dynamic_section() const {
  const auto found = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  return found != segments_.end() ? found->p_vaddr : 0;
}

// Not through a mapping, which would fault if the file were cut short.
bool CodeFile::read_bytes(void* out, std::size_t size, std::uint64_t offset) const {
  const std::vector<std::byte>& image = module_.image;
  if (offset >= image.size()) {
    return pread(descriptor_.get(), out, size, static_cast<off_t>(offset)) > 0;
  }
  std::memcpy(out, &image[offset], std::min(size, image.size() - offset));
  return true;
}

bool CodeFile::read(std::uint64_t address, std::uint64_t& word, bool is_writable) {
  const auto segment = std::ranges::find_if(segments_, [&](const Elf64_Phdr& one) {
    const std::uint64_t start = page_start(one.p_vaddr);
    return one.p_type == PT_LOAD && ((one.p_flags & (PF_W | PF_X)) == PF_W) == is_writable &&
           address - start < page_start(one.p_vaddr + one.p_filesz + kPageSize - 1) - start;
  });
  if (segment == segments_.end()) return false;
  const std::uint64_t offset = address - segment->p_vaddr + segment->p_offset;
  const auto [page, is_new] = pages_.try_emplace(page_start(offset));
  if (is_new && !read_bytes(page->second.data(), page->second.size(), page->first)) {
    pages_.erase(page);
    return false;
  }
  std::memcpy(&word, &page->second[offset - page->first], sizeof word);
  return true;
}

}  // namespace callsift
