#include "profiler/views/output/json_document.hpp"

namespace callsift {
namespace {

constexpr int kSchema = 1;  // changes only if a field is removed or changes its meaning

Json kinds_json(const Notes& notes) {
  Json kinds = Json::array();
  for (const Note& note : notes) {
    kinds.push_back({{"kind", note.kind},
                     {"subject", or_null(note.subject)},
                     {"figures", note.figures},
                     {"details", note.details},
                     {"more", kinds_json(note.more)}});
  }
  return kinds;
}

}  // namespace

Json start_document(const Json& fields) {
  Json document = {{"schema", kSchema}};
  document.update(fields);
  return document;
}

Json start_document(const Json& fields, const Notes& notes) {
  Json document = start_document(fields);
  add_notes(document, notes);
  return document;
}

void add_notes(Json& object, const Notes& notes) {
  object.update({{"notes", wording_of(notes)}, {"note_kinds", kinds_json(notes)}});
}

void print_document(const Json& document, std::ostream& out) {
  // Only ASCII, so that no control character from a name reaches a terminal.
  out << document.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

}  // namespace callsift
