#include "profiler/views/output/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ostream>
#include <span>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

// A comment may hold 65,536 characters.
constexpr std::size_t kLongestSpan = 500;
constexpr std::size_t kMostNotes = 20;

std::string cell_of(const std::string& text, ColumnKind kind) {
  const bool is_ours = kind != ColumnKind::name && kind != ColumnKind::detail;
  // A bar ends the cell even inside a code span.
  return is_ours ? boost::replace_all_copy(text, "*", "\\*")
                 : boost::replace_all_copy(code_span(text), "|", "\\|");
}

}  // namespace

std::string code_span(std::string_view text) {
  if (text.empty()) return {};
  // A backtick is spelled out as a control character is, since readers differ on longer fences.
  const std::string inner = shorten(printable_name(text), kLongestSpan, Keep::start);
  return '`' + boost::replace_all_copy(inner, "`", "\\x60") + '`';
}

void print_markdown_table(const TextTable& table, std::ostream& out) {
  for (const Column& column : table.columns) out << "| " << column.title << ' ';
  out << "|\n";
  for (const Column& column : table.columns) out << (is_number(column.kind) ? "|--:" : "|:--");
  out << "|\n";
  for (const std::vector<std::string>& row : table.rows) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      out << "| " << cell_of(row[index], table.columns[index].kind) << ' ';
    }
    out << "|\n";
  }
  out << '\n';
}

void print_markdown_notes(const std::vector<std::string>& notes, std::ostream& out) {
  const std::size_t shown = std::min(notes.size(), kMostNotes);
  for (const std::string& note : std::span(notes).first(shown)) {
    out << "- Note: " << code_span(note) << '\n';
  }
  if (shown < notes.size()) out << fmt::format("- And {} more.\n", notes.size() - shown);
  if (shown > 0) out << '\n';
}

}  // namespace callsift
