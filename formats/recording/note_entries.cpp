#include "formats/recording/note_entries.hpp"

#include <bit>

namespace callsift {
namespace {

Note read_data(FieldReader in, int levels_left) {
  if (levels_left == 0) throw RecordingDamage("notes are nested too deeply");
  Note note{.kind = std::string(in.text()),
            .subject = std::string(in.text()),
            .details = in.texts(),
            .sentence = std::string(in.text())};
  for (std::uint64_t left = in.number(); left > 0; --left) {
    note.figures.push_back(std::bit_cast<double>(in.number()));
  }
  for (std::uint64_t left = in.number(); left > 0; --left) {
    note.more.push_back(read_data(FieldReader(in.text()), levels_left - 1));
  }
  return note;
}

}  // namespace

std::string data_of(const Note& note) {
  FieldWriter fields;
  fields.text(note.kind).text(note.subject).texts(note.details).text(note.sentence);
  fields.number(note.figures.size());
  for (const double figure : note.figures) fields.number(std::bit_cast<std::uint64_t>(figure));
  fields.number(note.more.size());
  for (const Note& part : note.more) fields.text(data_of(part));
  return std::string(fields.bytes());
}

Note read_note(std::string_view sentence, std::string_view data) {
  constexpr int kMostLevels = 8;
  try {
    Note note = read_data(FieldReader(data), kMostLevels);
    wording_of(note);
    return note;
  } catch (const std::runtime_error&) {
    return note_from_sentence(std::string(sentence));
  }
}

FieldWriter naming_notes_entry(std::span<const Note> notes) {
  FieldWriter fields;
  fields.texts(wording_of(notes));
  for (const Note& note : notes) fields.text(data_of(note));
  return fields;
}

Notes read_naming_notes(FieldReader& in) {
  Notes notes;
  for (const std::string& sentence : in.at_end() ? std::vector<std::string>() : in.texts()) {
    notes.push_back(read_note(sentence, in.at_end() ? "" : in.text()));
  }
  return notes;
}

}  // namespace callsift
