// Makes a note of one of the kinds in the tables.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "model/notes/go_kinds.hpp"
#include "model/notes/python_kinds.hpp"
#include "model/notes/reader_kinds.hpp"
#include "model/notes/recorder_kinds.hpp"
#include "model/notes/run_kinds.hpp"
#include "model/notes/runtime_kinds.hpp"

namespace callsift {

inline constexpr std::span<const NoteKind> kNoteKinds[] = {
    kReaderNotes, kRecorderNotes, kRunNotes, kPythonNotes, kGoNotes, kRuntimeNotes};

constexpr const NoteKind* find_note_kind(std::string_view word) {
  for (const std::span<const NoteKind> table : kNoteKinds) {
    const auto row = std::ranges::find(table, word, &NoteKind::word);
    if (row != table.end()) return &*row;
  }
  return nullptr;
}

/// A word that is in no table does not compile.
struct KnownKind {
  consteval KnownKind(const char* spelling) : word(find_note_kind(spelling)->word) {}
  std::string_view word;
};

inline bool is_of(const Note& note, KnownKind kind) { return note.kind == kind.word; }

/// Numbers become its figures. The first text is its subject, and later ones are details.
/// Notes, and optional ones that are there, go into `more`.
template <typename... Values>
Note make_note(KnownKind kind, const Values&... values) {
  Note note{std::string(kind.word)};
  [[maybe_unused]] bool has_subject = false;
  [[maybe_unused]] const auto add = [&]<typename Value>(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      note.figures.push_back(static_cast<double>(value));
    } else if constexpr (std::is_convertible_v<Value, std::optional<Note>>) {
      if (std::optional<Note> part = value) note.more.push_back(std::move(*part));
    } else {
      (std::exchange(has_subject, true) ? note.details.emplace_back() : note.subject) = value;
    }
  };
  (add(values), ...);
  return note;
}

/// For a clause or a sentence that only some notes of a kind have.
template <typename... Values>
std::optional<Note> note_if(bool holds, KnownKind kind, const Values&... values) {
  return holds ? std::optional(make_note(kind, values...)) : std::nullopt;
}

}  // namespace callsift
