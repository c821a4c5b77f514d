// Finds a code object's name, file and line table, and tells it from others that have had its
// address. Allocates nothing.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpython/layout.hpp"
#include "cpython/memory.hpp"

namespace callsift::cpython {

/// Characters of `width` bytes each, in the process. Empty if they cannot be read.
struct Extent {
  std::uint64_t address = 0;
  std::uint32_t size = 0;  // in bytes
  std::uint8_t width = 1;
};

struct CodeParts {
  Extent name;
  Extent file;
  Extent lines;
  std::uint32_t first_line = 0;
};

/// For one look at a stack.
template <Memory Process>
class CodeReader {
 public:
  static constexpr std::uint64_t kLongestText = 4096;      // in characters
  static constexpr std::uint64_t kLongestLines = 1 << 17;  // code beyond that has no lines

  CodeReader(Process& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  CodeParts parts_of(std::uint64_t address) {
    const Fields code = fields_of(address);
    return {text_at(code.name), text_at(code.file), bytes_at(code.lines), code.first_line};
  }

  /// Never 0. Code that `exec` makes in a loop lies at the same addresses each time, and so do its
  /// strings. Since 3.12 it has a serial number; before that, only their contents differ.
  std::uint64_t identity_of(std::uint64_t address) {
    constexpr std::uint32_t kLinesCompared = 256;
    const Fields code = fields_of(address);
    std::uint64_t hash =
        mix(mix(address, code.lines), std::uint64_t{code.first_line} << 32 | code.version);
    if (code.version != 0) return mix(hash, code.name) | 1;
    if (code.file != last_file_) {
      last_file_ = code.file;
      last_files_digest_ = digest_of(text_at(code.file));
    }
    const Digest name = digest_of(text_at(code.name));
    hash = mix(hash ^ name.hash, last_files_digest_.hash);
    // A function of a real file is known by now, and each object that we touch is a cache miss.
    if (name.is_made_up || last_files_digest_.is_made_up) {
      Extent lines = bytes_at(code.lines);
      hash ^= lines.size;
      lines.size = std::min(lines.size, kLinesCompared);
      hash = mix(hash, digest_of(lines).hash);
    }
    return hash | 1;
  }

 private:
  struct Fields {
    std::uint64_t name = 0, file = 0, lines = 0;
    std::uint32_t first_line = 0, version = 0;
  };

  struct Digest {
    std::uint64_t hash = 0;
    bool is_made_up = false;  // like `<string>` and `<module>`
  };

  static std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
    const __uint128_t product =
        __uint128_t{left ^ 0x9e3779b97f4a7c15} * (right ^ 0xd1b54a32d192ed03);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }

  Fields fields_of(std::uint64_t address) {
    const auto& at = layout_.code;
    const std::byte* code = memory_.view(address, layout_.code_size());
    if (code == nullptr) return {};
    return {field(code, at.name), field(code, at.file), field(code, at.lines),
            field<std::uint32_t>(code, at.first_line),
            at.version != 0 ? field<std::uint32_t>(code, at.version) : 0};
  }

  Extent text_at(std::uint64_t address) {
    const std::byte* text = memory_.view(address, kTextStateOffset + 1);
    if (text == nullptr) return {};
    const auto state = field<std::uint8_t>(text, kTextStateOffset);
    const auto width = static_cast<std::uint8_t>((state & kKindBits) >> 2);
    if ((state & kCompactBit) == 0 || (width != 1 && width != 2 && width != 4)) return {};
    const std::uint64_t length = std::min(field(text, kSizeOffset), kLongestText);
    return {address + ((state & kAsciiBit) != 0 ? layout_.text.ascii : layout_.text.wide),
            static_cast<std::uint32_t>(length * width), width};
  }

  Extent bytes_at(std::uint64_t address) {
    const std::byte* bytes = memory_.view(address, kBytesOffset);
    if (bytes == nullptr) return {};
    return {address + kBytesOffset,
            static_cast<std::uint32_t>(std::min(field(bytes, kSizeOffset), kLongestLines))};
  }

  // By whole words: an object's last is padded, and stays as it is while the object lives.
  Digest digest_of(const Extent& extent) {
    const std::uint32_t size = (extent.size + 7) / 8 * 8;
    const std::byte* bytes = size != 0 ? memory_.view(extent.address, size) : nullptr;
    if (bytes == nullptr) return {};
    Digest digest{extent.size, field<char>(bytes, 0) == '<'};
    for (std::uint32_t at = 0; at < size; at += 8) digest.hash += mix(at, field(bytes, at));
    return digest;
  }

  Process& memory_;
  const Layout layout_;
  std::uint64_t last_file_ = 0;
  Digest last_files_digest_;
};

}  // namespace callsift::cpython
