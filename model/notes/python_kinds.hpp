// The kinds of note on Python programs.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kPythonNotes[] = {
    {"python_unknown",
     "'{subject}' runs {detail}, so its stacks hold only native frames. To see the script's "
     "functions and lines, run it with an ordinary build of a release of Python 3.9 to 3.14."},
    {"python_unreadable",
     "Stacks of '{subject}' hold only native frames, since its memory, where Python keeps a "
     "script's, may not be read. To see them, start it under `callsift record`."},
    {"python_frames_unread",
     "Some of the Python calls in '{subject}' were too brief or rare to be read from outside, and "
     "show as "
     "[unread frames]. To see them all, start it under `callsift record`."},
    {"script_changed",
     "'{subject}' was changed after its process started, so lines may be those of an earlier "
     "version. To be sure of them, restart the process."},
    {"script_has_no_instructions", "A script's function has no machine instructions to show."},
};

}  // namespace callsift
