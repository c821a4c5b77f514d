#include "cpython/text.hpp"

#include <cstdint>
#include <cstring>

namespace callsift::cpython {

std::string to_utf8(std::string_view characters, unsigned width) {
  constexpr std::uint32_t kReplacement = 0xfffd;
  std::string text;
  if (width != 1 && width != 2 && width != 4) return text;
  for (; characters.size() >= width; characters.remove_prefix(width)) {
    std::uint32_t point = 0;
    std::memcpy(&point, characters.data(), width);
    const bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;
    if (point < 0x80 || is_escaped_byte) {
      text += static_cast<char>(point);
      continue;
    }
    if ((point >= 0xd800 && point <= 0xdfff) || point > 0x10ffff) point = kReplacement;
    unsigned following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>(0xff80U >> following | point >> 6 * following);
    while (following-- > 0) text += static_cast<char>(0x80 | (point >> 6 * following & 0x3f));
  }
  return text;
}

}  // namespace callsift::cpython
