// The kinds of note about Go programs.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kGoNotes[] = {
    {"go_tables_unread",
     "{subject} has Go code, but its tables are damaged, or are those of a Go that this callsift "
     "does not know. Names and stacks come from its symbols and DWARF alone: if they are lacking, "
     "build it without -ldflags=-s and -w, or with Go 1.26 or earlier."},
    {"go_stacks_cut",
     "{0:.0f}% of the stacks end in {subject} before their goroutine's entry. Self costs are still "
     "right. From outside, callers are out of sight while a goroutine's stack grows, and at times "
     "while it is in C. The agent sees them: add `import _ \"runtime/cgo\"`, and start the "
     "program with `callsift record`."},
};

}  // namespace callsift
