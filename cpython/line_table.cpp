#include "cpython/line_table.hpp"

#include "cpython/frame.hpp"

namespace callsift::cpython {
namespace {

std::uint8_t byte_at(std::string_view table, std::size_t index) {
  return static_cast<std::uint8_t>(table[index]);
}

// Pairs: how far on the next line begins, and how much it differs.
std::int64_t line_in_3_9(std::string_view table, std::int64_t line, std::uint64_t offset) {
  std::uint64_t begin = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    begin += byte_at(table, 0);
    if (begin > offset) break;
    line += static_cast<std::int8_t>(table[1]);
  }
  return line;
}

// Pairs: how long a stretch of code is, and how much its line differs.
std::int64_t line_in_3_10(std::string_view table, std::int64_t line, std::uint64_t offset) {
  constexpr std::int8_t kNoLine = -128;
  std::uint64_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<std::int8_t>(table[1]);
    if (change != kNoLine) line += change;
    end += byte_at(table, 0);
    if (end > offset) return change != kNoLine ? line : 0;
  }
  return 0;
}

// Six bits in each byte, the lowest first. The lowest bit of all is the sign.
bool take_change(std::string_view bytes, std::int64_t& change) {
  constexpr std::size_t kLongest = 6;
  std::int64_t value = 0;
  for (std::size_t index = 0; index < bytes.size() && index < kLongest; ++index) {
    value |= std::int64_t{byte_at(bytes, index) & 0x3f} << 6 * index;
    if ((byte_at(bytes, index) & 0x40) != 0) continue;
    change = (value & 1) != 0 ? -(value >> 1) : value >> 1;
    return true;
  }
  return false;
}

// Only an entry's first byte has its top bit set. It holds a form, and a length in instructions.
std::int64_t line_since_3_11(std::string_view table, std::int64_t line, std::uint64_t offset) {
  constexpr int kSameLine = 10, kTwoLinesOn = 12, kNoLine = 15;
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const std::uint8_t first = byte_at(table, index);
    if ((first & 0x80) == 0) continue;
    const int form = first >> 3 & 0xf;
    std::int64_t change = form > kSameLine && form <= kTwoLinesOn ? form - kSameLine : 0;
    if (form > kTwoLinesOn && form != kNoLine && !take_change(table.substr(index + 1), change))
      break;
    line += change;
    end += std::uint64_t{2} * ((first & 7U) + 1);
    if (end > offset) return form != kNoLine ? line : 0;
  }
  return 0;
}

}  // namespace

std::uint32_t line_at(unsigned minor, std::string_view table, std::uint32_t first_line,
                      std::uint32_t offset) {
  const std::int64_t line = offset == kNowhere ? first_line
                            : minor <= 9       ? line_in_3_9(table, first_line, offset)
                            : minor == 10      ? line_in_3_10(table, first_line, offset)
                                               : line_since_3_11(table, first_line, offset);
  return line > 0 && line <= INT32_MAX ? static_cast<std::uint32_t>(line) : 0;
}

}  // namespace callsift::cpython
