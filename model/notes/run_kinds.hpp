// The kinds of note on a finished run: its conditions, its samples and its binaries.
#pragma once

#include "model/notes/note.hpp"

namespace callsift {

inline constexpr NoteKind kRunNotes[] = {
    {"disturbed", "Timings may be off: {clauses}.", NoteTopic::conditions},
    {"emulated",
     "The program ran under an emulator ({subject}), so its timings say nothing about real "
     "hardware.",
     NoteTopic::conditions},
    {"callsift_emulated",
     "callsift itself runs under an emulator ({subject}), so timings say nothing about real "
     "hardware.",
     NoteTopic::conditions},
    {"few_samples", "TO DO", NoteTopic::verdict},
    {"lost_samples", "TO DO", NoteTopic::verdict},
    {"unsampled_time", "TO DO", NoteTopic::verdict},
    {"truncated_stacks", "TO DO", NoteTopic::verdict},
    {"unoptimised_code", "TO DO", NoteTopic::verdict},
};

}  // namespace callsift
