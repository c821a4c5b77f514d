// The notes that matter most, in the room that a first screen has for them.
#pragma once

#include <iosfwd>

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr std::size_t kScreenColumns = 80;

/// How many lines of such a screen the printed text would take.
std::size_t lines_on_screen(std::string_view printed);

/// Takes no more than `lines` of them, but at least the start of one note. If it leaves anything
/// out, it says so.
void print_brief_notes(Notes notes, std::size_t lines, std::ostream& out);

}  // namespace callsift
