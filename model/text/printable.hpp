// Turns arbitrary bytes from a profiled program into one line of harmless UTF-8.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace callsift {

struct Character {
  char32_t code = 0;
  std::size_t size = 0;  // in bytes; 0 if the text does not begin with valid UTF-8
};

Character first_character(std::string_view text);

/// Spells as `\xNN` each byte of invalid UTF-8, of a control character, of a line separator and of
/// a mark that reverses the text's direction.
std::string printable(std::string_view bytes);

/// The same for a name that a parser will read back: never empty, and with no space at either end.
std::string printable_name(std::string_view bytes);

/// A command's words, printable, with quotes round those that a shell would split or expand.
std::string printable_command(const std::vector<std::string>& words);

/// What follows a path's last slash.
std::string_view base_name(std::string_view path);

}  // namespace callsift
