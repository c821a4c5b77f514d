// The frame of every JSON document.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <ostream>

#include "model/notes/note.hpp"

namespace callsift {

using Json = nlohmann::ordered_json;

/// `schema`, then the `fields`.
Json start_document(const Json& fields = Json::object());

/// The same, and then `notes` and `note_kinds`.
Json start_document(const Json& fields, const Notes& notes);

/// Adds `notes` and `note_kinds`.
void add_notes(Json& object, const Notes& notes);

void print_document(const Json& document, std::ostream& out);

/// Null for what is empty, or 0.
template <typename Value>
Json or_null(const Value& value) {
  return value == Value{} ? Json() : Json(value);
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace callsift
