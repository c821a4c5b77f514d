#include "profiler/views/output/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <iostream>

namespace callsift {
namespace {

constexpr std::size_t kUsualColumns = 80;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

Terminal terminal_of(const std::ostream& out) {
  if (&out != &std::cout && &out != &std::cerr) return {};
  const int descriptor = &out == &std::cout ? STDOUT_FILENO : STDERR_FILENO;
  Terminal terminal;
  winsize size{};
  if (::ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
    terminal.columns = size.ws_col > 0 ? size.ws_col : kUsualColumns;
    terminal.colour = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    terminal.interactive = true;
  }
  const std::string_view asked = environment("COLUMNS");
  std::size_t columns = 0;
  std::from_chars(asked.data(), asked.data() + asked.size(), columns);
  if (columns > 0) terminal.columns = columns;
  return terminal;
}

std::string emphasized(const std::string& text, const Terminal& terminal) {
  return terminal.colour ? "\033[1m" + text + "\033[0m" : text;
}

std::string wrapped(std::string_view text, std::size_t columns, std::string_view head) {
  const std::size_t indent = display_width(head);
  std::string lines(head);
  for (std::size_t used = 0; !text.empty();) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    const std::size_t width = display_width(word);
    if (used > 0) {
      const bool fits = indent + used + 1 + width <= columns;
      lines += fits ? " " : '\n' + std::string(indent, ' ');
      used = fits ? used + 1 : 0;
    }
    lines += word;
    used += width;
  }
  return lines + '\n';
}

void print_paragraph(std::string_view text, std::ostream& out, std::string_view head) {
  out << wrapped(text, terminal_of(out).columns.value_or(std::string_view::npos), head);
}

void print_notes(const Notes& notes, std::ostream& out) {
  for (const Note& note : notes) print_paragraph("Note: " + printable(wording_of(note)), out);
}

void print_command(const std::string& line, std::ostream& out) {
  out << shorten("Command: " + line, terminal_of(out).columns.value_or(SIZE_MAX), Keep::start)
      << '\n';
}

void exit_quietly_on_closed_pipe() { std::signal(SIGPIPE, SIG_DFL); }

}  // namespace callsift
