// What could not be seen, or may mislead. A note is data, and is worded only when it is shown.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace callsift {

struct Note {
  std::string kind;     // the word of a NoteKind
  std::string subject;  // the process, file or flag that it is about; may be empty
  std::vector<double> figures;
  std::vector<std::string> details;  // further names, and reasons that others have worded
  std::vector<Note> more;            // its clauses, and the notes that go on from it
  std::string sentence;              // only of a note that came to us in words

  bool operator==(const Note&) const = default;
};
using Notes = std::vector<Note>;

enum class NoteTopic : std::uint8_t {
  other,
  clause,      // a part of another note's sentence
  cut_short,   // some of the run is missing from the file
  conditions,  // what went on round the program
  verdict,     // other doubts about the measurement, which new names would not change
};

struct NoteKind {
  std::string_view word;  // in JSON and in recordings, so it never changes
  /// For fmt: figures by position, {subject}, {detail}, {detail2} to {detail4}, and {clauses},
  /// which are joined by "; ".
  std::string_view wording;
  NoteTopic topic = NoteTopic::other;
};

NoteTopic topic_of(const Note& note);

/// Throws std::runtime_error if it has no sentence, and does not fit any kind.
std::string wording_of(const Note& note);
std::vector<std::string> wording_of(std::span<const Note> notes);

/// The same for notes that say the same with other figures.
std::string likeness_of(const Note& note);

/// Old recordings and callgrind files hold only sentences. Those that callsift acts on get their
/// kind back, and the rest are of the kind "other".
Note note_from_sentence(std::string sentence);

}  // namespace callsift
