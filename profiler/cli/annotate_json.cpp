#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "profiler/binaries/listing.hpp"
#include "profiler/views/output/json_document.hpp"

namespace callsift {
namespace {

Json row_json(const std::string& file, std::uint32_t line, const SelfAndTotal& costs,
              const Cost& whole) {
  Json row = {{"file", file.empty() ? Json() : Json(file)},
              {"line", line == 0 ? Json() : Json(line)}};
  row.update(costs_json(costs.self, costs.total, whole));
  return row;
}

Json listing_json(const Profile& profile, const Listing& listing, const Cost& whole) {
  Json lines = Json::array();
  for (const ListedFile& file : listing.files) {
    for (const ListedLine& line : file.lines) {
      lines.push_back(row_json(file.path, line.line, line.costs, whole));
      lines.back()["text"] = line.text ? Json(*line.text) : Json();
    }
  }
  Json instructions = Json::array();
  for (const ListedInstruction& one : listing.instructions) {
    instructions.push_back(row_json(one.file, one.line, one.costs, whole));
    instructions.back().update(
        {{"address", fmt::format("{:#x}", one.address)}, {"text", one.text}});
  }
  Json fields = function_json(profile, listing.function, whole);
  fields["notes"] = wording_of(listing.notes);
  fields["lines"] = std::move(lines);
  fields["instructions"] = std::move(instructions);
  return fields;
}

}  // namespace

void print_listings_json(const Profile& profile, std::span<const Listing> listings, Metric metric,
                         const Cost& whole, std::ostream& out) {
  Json document = start_document(profile, metric);
  document["total"] = whole.amount;
  document["samples"] = whole.samples;
  for (const Listing& listing : listings) {
    document["functions"].push_back(listing_json(profile, listing, whole));
  }
  print_document(document, out);
}

}  // namespace callsift
