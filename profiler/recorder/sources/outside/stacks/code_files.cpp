#include "profiler/recorder/sources/outside/stacks/code_files.hpp"

#include <algorithm>
#include <cstring>

#include "model/system_files.hpp"

namespace callsift {
namespace {

std::uint64_t page_start(std::uint64_t address) { return address / kPageSize * kPageSize; }

// Segments may share a page of the file, so that alone does not say which was mapped.
const Elf64_Phdr* code_segment_at(const CodeFile& file, std::uint64_t offset) {
  const auto found = std::ranges::find_if(file.segments(), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           offset >= page_start(segment.p_offset) && offset < segment.p_offset + segment.p_filesz;
  });
  return found != file.segments().end() ? &*found : nullptr;
}

LoadedCode place(CodeFile& file, const MapsLine& line) {
  LoadedCode loaded{file, line.begin - line.offset, line.begin, line.end, {line.begin, line.end}};
  const Elf64_Phdr* code = code_segment_at(file, line.offset);
  if (code == nullptr) return loaded;
  loaded.bias += code->p_offset - code->p_vaddr;
  // The mapping may be a part of the segment, as after `mprotect`.
  loaded.code.begin = loaded.bias + page_start(code->p_vaddr);
  loaded.code.end = loaded.bias + code->p_vaddr + code->p_memsz;
  for (const Elf64_Phdr& segment : file.segments()) {
    const std::uint64_t start = loaded.bias + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) loaded.code.eh_frame_hdr = start;
    if (segment.p_type != PT_LOAD) continue;
    loaded.begin = std::min(loaded.begin, page_start(start));
    loaded.end = std::max(loaded.end, start + segment.p_memsz);
  }
  const std::string_view part = glibc_part(file.file().module.path);
  loaded.code.is_loader = part == "ld";
  loaded.code.is_libpthread = part == "libpthread";
  return loaded;
}

}  // namespace

CodeFile::CodeFile(MappedFile& file) : file_(file) {
  Elf64_Ehdr header{};
  if (!read_bytes(&header, sizeof header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return;
  }
  segments_.resize(header.e_phnum);
  read_bytes(segments_.data(), std::span(segments_).size_bytes(), header.e_phoff);
}

// Not through a mapping, which would fault if the file were cut short.
bool CodeFile::read_bytes(void* out, std::size_t size, std::uint64_t offset) const {
  const std::vector<std::byte>& image = file_.module.image;
  if (offset >= image.size()) {
    return pread(file_.descriptor.get(), out, size, static_cast<off_t>(offset)) > 0;
  }
  std::memcpy(out, &image[offset], std::min(size, image.size() - offset));
  return true;
}

bool CodeFile::read(std::uint64_t address, std::uint64_t& word, bool is_writable) {
  const auto segment = std::ranges::find_if(segments_, [&](const Elf64_Phdr& one) {
    const std::uint64_t start = page_start(one.p_vaddr);
    return one.p_type == PT_LOAD && ((one.p_flags & PF_W) != 0) == is_writable &&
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

const unwinder::CodeModule& LoadedCode::for_walk() {
  if (!rules) rules.emplace().fill(code, file.file().descriptor, bias);
  return code;
}

bool LoadedCode::read(std::uint64_t address, std::uint64_t& word) const {
  if (RuleIndex::is_made_up(address)) return rules && rules->read(address, word);
  return address - begin < end - begin && file.read(address - bias, word);
}

// Rules are remembered by index, so before any is used again, all are forgotten.
std::optional<unwinder::ModuleIndex> CodeFiles::free_index() {
  for (std::size_t tries = 0; tries < unwinder::kNoModule; ++tries) {
    if (next_index_ == unwinder::kNoModule) {
      next_index_ = 0;
      rules_ = std::make_unique<unwinder::RuleCache>();
      const auto is_free = [](const auto& loaded) { return loaded.expired(); };
      is_reusable_.clear();
      std::ranges::transform(by_index_, std::back_inserter(is_reusable_), is_free);
    }
    const std::size_t index = next_index_++;
    if (index == by_index_.size()) by_index_.emplace_back();
    if (is_reusable_.empty() || is_reusable_[index])
      return static_cast<unwinder::ModuleIndex>(index);
  }
  return std::nullopt;
}

std::shared_ptr<LoadedCode> CodeFiles::load(const FileView& view, const MapsLine& line) {
  MappedFile& mapped = files_.find(view, line);
  CodeFile& file = code_files_.try_emplace(&mapped, mapped).first->second;
  const std::optional<unwinder::ModuleIndex> index = free_index();
  if (!index) return nullptr;
  // Not `make_shared`, whose memory a weak pointer would keep.
  std::shared_ptr<LoadedCode> loaded(new LoadedCode(place(file, line)));
  loaded->code.index = *index;
  by_index_[*index] = loaded;
  return loaded;
}

}  // namespace callsift
