#include "model/text/printable.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

namespace callsift {
namespace {

bool is_harmless(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool separates_or_reverses =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !separates_or_reverses;
}

std::string shell_quoted(std::string_view word) {
  if (!word.empty() && word.find_first_of(" \"'\\$&|;<>()*?[]{}#~`!") == std::string_view::npos) {
    return std::string(word);
  }
  std::string text = "'";
  for (const char byte : word) text += byte == '\'' ? std::string("'\\''") : std::string(1, byte);
  return text + "'";
}

}  // namespace

Character first_character(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t size = std::countl_one(lead);
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7FU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xC0) != 0x80) return {};
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 5> kSmallestOfSize = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kSmallestOfSize[size] || code > 0x10FFFF || surrogate) return {};
  return {code, size};
}

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character character = first_character(bytes);
    if (character.size > 0 && is_harmless(character.code)) {
      text += bytes.substr(0, character.size);
      bytes.remove_prefix(character.size);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
      bytes.remove_prefix(1);
    }
  }
  return text;
}

std::string printable_name(std::string_view bytes) {
  if (bytes.empty()) return "???";
  std::string name = printable(bytes);
  if (name.back() == ' ') name.replace(name.size() - 1, 1, "\\x20");
  return name.front() == ' ' ? "\\x20" + name.substr(1) : name;
}

std::string printable_command(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += printable(shell_quoted(word));
  }
  return line;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace callsift
