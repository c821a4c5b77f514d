#include "profiler/views/output/text_table.hpp"

#include <algorithm>
#include <ostream>

#include "model/text/printable.hpp"

namespace callsift {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kReadableName = 24;
constexpr std::size_t kRoomyName = 32;
constexpr std::size_t kReadableDetail = 12;
// In a file, one long template name overflows its column instead of widening every row.
constexpr std::size_t kWidestPadding = 60;

using Widths = std::vector<std::size_t>;  // 0 leaves a column out

Widths natural_widths(const TextTable& table) {
  Widths widths(table.columns.size());
  for (std::size_t column = 0; column < widths.size(); ++column) {
    std::size_t& width = widths[column];
    for (const auto& row : table.rows) width = std::max(width, display_width(row[column]));
    if (width > 0) width = std::max(width, display_width(table.columns[column].title));
  }
  return widths;
}

std::size_t line_width(const Widths& widths) {
  std::size_t sum = 0;
  for (const std::size_t width : widths) sum += width > 0 ? width + kGap : 0;
  return sum - std::min(sum, kGap);
}

/// Names get twice the room of details.
Widths capped(const std::vector<Column>& columns, Widths widths, std::size_t name_cap) {
  for (std::size_t column = 0; column < widths.size(); ++column) {
    const ColumnKind kind = columns[column].kind;
    if (is_number(kind) || kind == ColumnKind::label) continue;
    const std::size_t detail_cap = std::max(name_cap / 2, kReadableDetail);
    widths[column] = std::min(widths[column], kind == ColumnKind::name ? name_cap : detail_cap);
  }
  return widths;
}

Widths fitted(const std::vector<Column>& columns, Widths widths, std::size_t room) {
  const auto fits = [&](std::size_t cap) {
    return line_width(capped(columns, widths, cap)) <= room;
  };
  // Asides take room that names would have had, so beside them details give way sooner.
  bool has_asides = false;
  for (std::size_t column = 0; column < widths.size(); ++column) {
    has_asides = has_asides || (columns[column].kind == ColumnKind::aside && widths[column] > 0);
  }
  const std::size_t wanted = has_asides ? kRoomyName : kReadableName;
  for (std::size_t column = widths.size(); column-- > 0 && !fits(wanted);) {
    if (columns[column].kind == ColumnKind::detail) widths[column] = 0;
  }
  if (!fits(kReadableName)) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (columns[column].kind == ColumnKind::aside) widths[column] = 0;
    }
  }
  std::size_t cap = std::min(room, line_width(widths)) * 2;
  while (cap > 1 && !fits(cap)) --cap;
  return capped(columns, widths, cap);
}

std::string format_row(const std::vector<Column>& columns, const Widths& widths,
                       const std::vector<std::string>& cells, bool cut) {
  std::string line;
  for (std::size_t column = 0; column < widths.size(); ++column) {
    const std::size_t width = widths[column];
    if (width == 0) continue;
    const ColumnKind kind = columns[column].kind;
    const Keep keep = kind == ColumnKind::detail ? Keep::end : Keep::start;
    const std::string cell = cut ? shorten(cells[column], width, keep) : cells[column];
    const std::string padding(width - std::min(width, display_width(cell)), ' ');
    line += is_number(kind) ? padding + cell : cell + padding;
    line.append(kGap, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace

void print_table(TextTable table, const Terminal& terminal, std::ostream& out) {
  for (auto& row : table.rows) {
    for (std::string& cell : row) cell = printable(cell);
  }
  const bool cut = terminal.columns.has_value();
  const Widths widths = cut ? fitted(table.columns, natural_widths(table), *terminal.columns)
                            : capped(table.columns, natural_widths(table), kWidestPadding);
  std::vector<std::string> titles;
  titles.reserve(table.columns.size());
  for (const Column& column : table.columns) titles.push_back(column.title);
  const std::string heading = format_row(table.columns, widths, titles, cut);
  out << emphasized(heading, terminal) + '\n';
  for (const auto& row : table.rows) out << format_row(table.columns, widths, row, cut) + '\n';
}

void print_rows(TextTable table, const ViewOptions& options, std::ostream& out) {
  if (table.rows.empty()) return print_paragraph("None was recorded.", out);
  const std::size_t all = table.rows.size();
  if (all > options.limit) table.rows.resize(options.limit);
  Terminal terminal = terminal_of(out);
  if (options.full_names) terminal.columns.reset();
  print_table(std::move(table), terminal, out);
  if (all > options.limit) print_paragraph(more_rows_text(all - options.limit), out);
}

std::string more_rows_text(std::size_t more) {
  return "... and " + count_text(more) + " more; --limit 0 shows all.";
}

}  // namespace callsift
