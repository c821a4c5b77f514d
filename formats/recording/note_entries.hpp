// A note in a recording, in both directions. Its sentence is stored beside its data, for the
// readers that do not know its kind.
#pragma once

#include "formats/recording/fields.hpp"

namespace callsift {

std::string data_of(const Note& note);

/// `data` is empty in a recording from before notes had any.
Note read_note(std::string_view sentence, std::string_view data);

/// The entry that ends a set of names.
FieldWriter naming_notes_entry(std::span<const Note> notes);
Notes read_naming_notes(FieldReader& in);

}  // namespace callsift
