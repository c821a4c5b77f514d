#include "profiler/views/output/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cwchar>
#include <iostream>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

constexpr std::size_t kUsualColumns = 80;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// Removes the first character of `text`, and returns its width.
std::size_t take_character(std::string_view& text) {
  const Character character = first_character(text);
  text.remove_prefix(std::max<std::size_t>(character.size, 1));
  if (character.code < 0x80) return 1;
  // Names are UTF-8 whatever the user's locale, and wcwidth knows widths only in a UTF-8 one.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(character.code));
  ::uselocale(previous);
  return width < 0 ? 1 : width;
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

std::string emphasized(const std::string& text, const Terminal& terminal) {
  return terminal.colour ? "\033[1m" + text + "\033[0m" : text;
}

void print_paragraph(std::string_view text, std::ostream& out, std::string_view head) {
  const std::size_t columns = terminal_of(out).columns.value_or(std::string_view::npos);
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
  out << lines + '\n';
}

void exit_quietly_on_closed_pipe() { std::signal(SIGPIPE, SIG_DFL); }

}  // namespace callsift
