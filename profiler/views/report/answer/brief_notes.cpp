#include "profiler/views/report/answer/brief_notes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/notes/make_note.hpp"
#include "model/text/quantities.hpp"
#include "profiler/views/output/terminal.hpp"

namespace callsift {
namespace {

// First what is missing from the run, then what may have bent it, then how to see more.
int rank_of(const Note& note) {
  const NoteTopic topic = topic_of(note);
  if (topic == NoteTopic::cut_short || is_of(note, "program_killed") || is_of(note, "selected")) {
    return 0;
  }
  const bool is_on_names = is_of(note, "no_symbols") || is_of(note, "no_debug_info") ||
                           is_of(note, "more_unnamed") || is_of(note, "debug_info_unread");
  if (is_on_names) return 4;
  return topic == NoteTopic::other ? 1 : topic == NoteTopic::conditions ? 2 : 3;
}

std::string first_sentence(const std::string& text) {
  const std::size_t end = text.find(". ");
  return end == std::string::npos ? text : text.substr(0, end + 1);
}

}  // namespace

std::size_t lines_on_screen(std::string_view printed) {
  std::size_t lines = 0;
  while (!printed.empty()) {
    const std::string_view line = printed.substr(0, printed.find('\n'));
    const auto at_spaces =
        static_cast<std::size_t>(std::ranges::count(wrapped(line, kScreenColumns), '\n'));
    lines += std::max(at_spaces, (display_width(line) + kScreenColumns - 1) / kScreenColumns);
    printed.remove_prefix(std::min(printed.size(), line.size() + 1));
  }
  return lines;
}

void print_brief_notes(Notes notes, std::size_t lines, std::ostream& out) {
  std::ranges::stable_sort(notes, {}, rank_of);
  std::vector<std::string> texts;
  std::size_t needed = 0;
  for (const Note& note : notes) {
    needed += lines_on_screen(texts.emplace_back("Note: " + printable(wording_of(note))));
  }
  if (needed <= lines) return print_notes(notes, out);

  // As many as there is room to begin, and of those the first ones whole.
  std::vector<std::string> shown;
  std::size_t used = 1;
  for (const std::string& text : texts) {
    const std::string start = shorten(first_sentence(text), 2 * kScreenColumns - 20, Keep::start);
    if (used + lines_on_screen(start) > lines && !shown.empty()) break;
    used += lines_on_screen(shown.emplace_back(start));
  }
  for (std::size_t at = 0; at < shown.size(); ++at) {
    const std::size_t with_all = used - lines_on_screen(shown[at]) + lines_on_screen(texts[at]);
    if (with_all <= lines) std::tie(used, shown[at]) = std::pair(with_all, texts[at]);
    print_paragraph(shown[at], out);
  }
  const std::size_t more = texts.size() - shown.size();
  print_paragraph(fmt::format("`callsift report --verbose` has {}.",
                              more == 0 ? "these notes in full" : counted(more, "more note")),
                  out);
}

}  // namespace callsift
