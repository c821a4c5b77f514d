// Turns arbitrary bytes from a profiled program into one line of harmless UTF-8.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace callsift {

/// Spells as `\xNN` each byte of invalid UTF-8, of a control character, of a line separator and of
/// a mark that reverses the text's direction.
std::string printable(std::string_view bytes);

/// The same for a name that a parser will read back: never empty, and with no space at either end.
std::string printable_name(std::string_view bytes);

/// A command's words, printable, with quotes round those that a shell would split or expand.
std::string printable_command(const std::vector<std::string>& words);

/// A file's name as it must be typed in a command that we suggest.
std::string shell_word(std::string path);

/// Of printable text. East Asian characters take two columns, and combining accents none.
std::size_t display_width(std::string_view text);

enum class Keep { start, end };

/// Printable text, at most `columns` wide, with an ellipsis in place of what was cut.
std::string shorten(std::string_view text, std::size_t columns, Keep keep);

/// What follows a path's last slash.
std::string_view base_name(std::string_view path);

}  // namespace callsift
