#include "model/notes/note.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <stdexcept>

#include "model/notes/make_note.hpp"

namespace callsift {

NoteTopic topic_of(const Note& note) {
  const NoteKind* kind = find_note_kind(note.kind);
  return kind != nullptr ? kind->topic : NoteTopic::other;
}

std::string wording_of(const Note& note) {
  std::string clauses, sequel;
  for (const Note& part : note.more) {
    if (topic_of(part) != NoteTopic::clause) {
      sequel += ' ' + wording_of(part);
    } else {
      clauses += (clauses.empty() ? "" : "; ") + wording_of(part);
    }
  }
  const NoteKind* kind = find_note_kind(note.kind);
  if (!note.sentence.empty() || note.kind == "other") return note.sentence + sequel;
  if (kind == nullptr) throw std::runtime_error("a note is of no known kind");

  constexpr std::array kDetails = {"detail", "detail2", "detail3", "detail4"};
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  for (const double figure : note.figures) values.push_back(figure);
  for (std::size_t at = 0; at < std::min(note.details.size(), kDetails.size()); ++at) {
    values.push_back(fmt::arg(kDetails.at(at), note.details[at]));
  }
  values.push_back(fmt::arg("subject", note.subject));
  values.push_back(fmt::arg("clauses", clauses));
  return fmt::vformat(kind->wording, values) + sequel;
}

std::vector<std::string> wording_of(std::span<const Note> notes) {
  std::vector<std::string> sentences;
  for (const Note& note : notes) sentences.push_back(wording_of(note));
  return sentences;
}

std::string likeness_of(const Note& note) {
  // By its words, since it must be like its own sentence in an old recording.
  std::string likeness = wording_of(note);
  std::erase_if(likeness, [](char letter) { return letter >= '0' && letter <= '9'; });
  return likeness;
}

}  // namespace callsift
