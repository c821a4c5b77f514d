// The kinds of note that the recorder writes while a program runs.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kRecorderNotes[] = {
    {"stopped_early", "Recording stopped early, as {clauses}.", NoteTopic::cut_short},
    // The figure of these two is the signal's number.
    {"program_killed", "The program was killed by {detail}."},
    {"child_killed", "The child '{subject}' was killed by {detail}."},
    {"tick_only", "Sampled at the kernel's tick, {0} Hz, and not at {1} Hz: {detail}."},
    {"thinned",
     "Sampling took over a twentieth of a thread's time in '{subject}', so it was thinned out. The "
     "samples that were kept weigh more."},
};

}  // namespace callsift
