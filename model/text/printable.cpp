#include "model/text/printable.hpp"

#include <fmt/format.h>
#include <utf8proc.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

namespace callsift {
namespace {

bool is_harmless(utf8proc_int32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool separates_or_reverses =
      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !separates_or_reverses;
}

std::string in_quotes(std::string_view word) {
  return '\'' + boost::replace_all_copy(std::string(word), "'", "'\\''") + '\'';
}

/// Removes the first character of `text`, or else one byte, for which it returns -1.
utf8proc_int32_t take_code(std::string_view& text) {
  utf8proc_int32_t code = -1;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                     std::ssize(text), &code);
  text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  return code;
}

/// The same, but returns its width.
std::size_t take_character(std::string_view& text) {
  const utf8proc_int32_t code = take_code(text);
  // Terminals follow wcwidth, in which vowel signs take a column, and Hangul's later letters none.
  if (code < 0x80 || utf8proc_category(code) == UTF8PROC_CATEGORY_MC) return 1;
  const bool joins_syllable =
      (code >= 0x1160 && code <= 0x11FF) || (code >= 0xD7B0 && code <= 0xD7FF);
  return joins_syllable ? 0 : utf8proc_charwidth(code);
}

}  // namespace

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const char* const start = bytes.data();
    const bool is_kept = is_harmless(take_code(bytes));
    for (const unsigned char byte : std::string_view(start, bytes.data())) {
      if (is_kept) {
        text += static_cast<char>(byte);
      } else {
        text += fmt::format("\\x{:02x}", byte);
      }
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
    const bool is_split =
        word.empty() || word.find_first_of(" \"'\\$&|;<>()*?[]{}#~`!") != word.npos;
    line += printable(is_split ? in_quotes(word) : word);
  }
  return line;
}

std::string shell_word(std::string path) {
  if (path.starts_with('-')) path.insert(0, "./");
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./+,:@%").find(letter) != std::string::npos;
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  if (printable(path) == path) return in_quotes(path);
  std::string word = "$'";
  for (const unsigned char letter : path) {
    word += is_plain(letter) ? std::string(1, static_cast<char>(letter))
                             : fmt::format("\\x{:02x}", letter);
  }
  return word + "'";
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += take_character(text);
  return width;
}

std::string shorten(std::string_view text, std::size_t columns, Keep keep) {
  const std::size_t width = display_width(text);
  if (width <= columns) return std::string(text);
  if (columns == 0) return {};
  // Cut only before a character that has a width, so that an accent stays with its letter.
  std::string_view rest = text;
  for (std::size_t passed = 0; !rest.empty();) {
    std::string_view after = rest;
    const std::size_t next = take_character(after);
    const bool is_cut = keep == Keep::start ? passed + next >= columns : width - passed < columns;
    if (is_cut && next > 0) break;
    passed += next;
    rest = after;
  }
  if (keep == Keep::end) return std::string("…").append(rest);
  return std::string(text.substr(0, text.size() - rest.size())).append("…");
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace callsift
