// What a stream's terminal can show, and the printing of sentences there.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "model/notes/note.hpp"
#include "model/text/printable.hpp"

namespace callsift {

struct Terminal {
  std::optional<std::size_t> columns;  // none for a file or a pipe, unless COLUMNS is set
  bool colour = false;
  bool interactive = false;
};

/// Only std::cout and std::cerr can be terminals.
Terminal terminal_of(const std::ostream& out);

// All that follows takes printable text.

/// In bold, where the terminal takes colour.
std::string emphasized(const std::string& text, const Terminal& terminal);

/// `text` and a line break, broken at spaces. A `head` goes before the first line, and the others
/// are indented as far.
std::string wrapped(std::string_view text, std::size_t columns, std::string_view head = "");

/// Prints that, to fit the terminal.
void print_paragraph(std::string_view text, std::ostream& out, std::string_view head = "");

void print_notes(const Notes& notes, std::ostream& out);

/// "Command: " and the line, cut to fit.
void print_command(const std::string& line, std::ostream& out);

/// Makes a reader that leaves early, such as `head`, end this process silently, even if our parent
/// ignored SIGPIPE. Not for a command that starts a program, which would inherit the change.
void exit_quietly_on_closed_pipe();

}  // namespace callsift
