// What a stream's terminal can show, and how many of its columns a text takes.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace callsift {

struct Terminal {
  std::optional<std::size_t> columns;  // none for a file or a pipe, unless COLUMNS is set
  bool colour = false;
  bool interactive = false;
};

/// Only std::cout and std::cerr can be terminals.
Terminal terminal_of(const std::ostream& out);

// All that follows takes printable text.

/// East Asian characters take two columns, and combining accents none.
std::size_t display_width(std::string_view text);

enum class Keep { start, end };

/// At most `columns` wide, with an ellipsis in place of what was cut.
std::string shorten(std::string_view text, std::size_t columns, Keep keep);

/// In bold, where the terminal takes colour.
std::string emphasized(const std::string& text, const Terminal& terminal);

/// Prints `text` and a line break, breaking it at spaces to fit the terminal.
/// A `head` goes before the first line, and the others are indented as far.
void print_paragraph(std::string_view text, std::ostream& out, std::string_view head = "");

/// Makes a reader that leaves early, such as `head`, end this process silently, even if our parent
/// ignored SIGPIPE. Not for a command that starts a program, which would inherit the change.
void exit_quietly_on_closed_pipe();

}  // namespace callsift
