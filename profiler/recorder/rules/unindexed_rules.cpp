#include "profiler/recorder/rules/unindexed_rules.hpp"

#include <algorithm>
#include <cstring>

#include "symbolizer/elf/decompression.hpp"

namespace callsift {
namespace {

using symbolizer::Bytes;
using symbolizer::ElfFile;
using symbolizer::Section;

constexpr std::uint64_t kDebugFrameAddress = std::uint64_t{1} << 60;
// A length, a pointer to the common entry, an address and a size, of four bytes or more each.
constexpr std::size_t kSmallestEntry = 16;

template <class Value>
Value read_at(const std::byte* place) {
  Value value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class Visit>
void for_each_entry(Bytes section, Visit visit) {
  for (std::size_t offset = 0; offset + kSmallestEntry <= section.size();) {
    const std::size_t size = 4 + std::size_t{read_at<std::uint32_t>(&section[offset])};
    if (size > section.size() - offset) return;
    if (size >= kSmallestEntry) visit(offset, size, read_at<std::uint32_t>(&section[offset + 4]));
    offset += size;
  }
}

Section unindexed_eh_frame(const symbolizer::ModuleFiles& files) {
  const Section* section = files.binary ? files.binary->section(".eh_frame") : nullptr;
  if (section == nullptr) return {};
  for (const GElf_Phdr& segment : files.binary->segments()) {
    const Bytes header =
        segment.p_type == PT_GNU_EH_FRAME ? files.binary->bytes_at(segment.p_vaddr) : Bytes();
    if (header.size() >= 4 && read_at<std::uint32_t>(header.data()) == unwinder::kUsualIndex)
      return {};
  }
  return *section;
}

std::vector<std::byte> debug_frame_in(const symbolizer::ModuleFiles& files) {
  for (const ElfFile* file : files.with_symbols()) {
    if (file == nullptr) continue;
    try {
      for (const char* name : {".debug_frame", ".zdebug_frame"}) {
        if (const Section* section = file->section(name))
          return symbolizer::unpack_section(*section);
      }
    } catch (const symbolizer::UnusableFile&) {
      continue;  // another file may have it, and failing that the code is read
    }
  }
  return {};
}

}  // namespace

UnindexedRules::UnindexedRules(const symbolizer::ModuleFiles& files)
    : UnindexedRules(unindexed_eh_frame(files).bytes, unindexed_eh_frame(files).header.sh_addr,
                     debug_frame_in(files)) {}

UnindexedRules::UnindexedRules(Bytes eh_frame, std::uint64_t address,
                               std::vector<std::byte> debug_frame)
    : debug_frame_(std::move(debug_frame)) {
  // Every toolchain writes a function's address as 32 bits from its own place. libunwind reads the
  // entry properly, and refuses it if that was wrong.
  for_each_entry(eh_frame, [&](std::size_t offset, std::size_t, std::uint32_t common) {
    const std::uint64_t entry = address + offset;
    if (common != 0)
      index_.push_back({entry + 8 + read_at<std::int32_t>(&eh_frame[offset + 8]), entry});
  });
  index_debug_frame();
  std::ranges::sort(index_, {}, &unwinder::UnindexedRule::start);
}

// Rewrites it as an `.eh_frame`, from which it differs only in the first fields of each entry.
void UnindexedRules::index_debug_frame() {
  for_each_entry(debug_frame_, [&](std::size_t offset, std::size_t size, std::uint32_t common) {
    std::byte* entry = &debug_frame_[offset];
    const auto back = static_cast<std::uint32_t>(common == UINT32_MAX ? 0 : offset + 4 - common);
    std::memcpy(entry + 4, &back, sizeof back);
    if (back == 0 && entry[8] == std::byte{4} && entry[9] == std::byte{0}) {
      // Version 4 adds the sizes of an address and of a segment. Zeros do nothing.
      entry[8] = std::byte{3};
      std::memmove(entry + 10, entry + 12, size - 12);
      entry[size - 2] = entry[size - 1] = std::byte{0};
    } else if (back != 0 && read_at<std::uint64_t>(entry + 8) != 0) {
      index_.push_back({read_at<std::uint64_t>(entry + 8), kDebugFrameAddress + offset});
    }
  });
}

bool UnindexedRules::read(std::uint64_t address, std::uint64_t& word) const {
  const std::uint64_t offset = address - kDebugFrameAddress;
  if (offset >= debug_frame_.size()) return false;
  word = 0;
  std::memcpy(&word, &debug_frame_[offset], std::min(sizeof word, debug_frame_.size() - offset));
  return true;
}

}  // namespace callsift
