// The view of a function's source, and its instructions, with the cost of each line.
#include <fmt/format.h>

#include "formats/text_input.hpp"
#include "profiler/views/report/report.hpp"
#include "profiler/views/report/run_facts.hpp"
#include "profiler/views/report/views.hpp"

namespace callsift {
namespace {

std::string without_tabs(std::string_view text) {
  constexpr std::size_t kTabWidth = 8;
  std::string spaced;
  for (const char c : text) {
    if (c == '\t') {
      spaced.append(kTabWidth - display_width(spaced) % kTabWidth, ' ');
    } else {
      spaced += c;
    }
  }
  return spaced;
}

TextTable listing_table(const std::string& place, const std::string& code) {
  return {
      joined(Columns{{"Self"}}, cost_columns("Total"), Columns{{place}, {code, ColumnKind::name}})};
}

Row listed_row(const Cells& cells, const SelfAndTotal& costs, std::string place, std::string code) {
  return joined(Row{costs.self.amount > 0 ? cells.amount(costs.self.amount) : ""},
                costs.total.amount > 0 ? cells.cost(costs.total) : Row(3),
                Row{std::move(place), std::move(code)});
}

void print_file(const Cells& cells, const ListedFile& file, std::ostream& out) {
  TextTable table =
      listing_table("Line", file.path.empty() ? "" : std::string(base_name(file.path)));
  std::uint32_t previous = 0;
  for (const ListedLine& line : file.lines) {
    if (previous != 0 && line.line != previous + 1 && line.text) {
      table.rows.push_back(listed_row(cells, {}, "...", ""));
    }
    previous = line.line;
    table.rows.push_back(listed_row(cells, line.costs,
                                    line.line == 0 ? "?" : std::to_string(line.line),
                                    without_tabs(line.text.value_or(""))));
  }
  out << '\n';
  print_rows(std::move(table), cells.options, out);
}

std::string source_line(const Listing& listing, const ListedInstruction& instruction) {
  std::string text = fmt::format("{}:{}", base_name(instruction.file), instruction.line);
  for (const ListedFile& file : listing.files) {
    if (base_name(file.path) != base_name(instruction.file)) continue;
    for (const ListedLine& line : file.lines) {
      if (line.line == instruction.line && line.text)
        text += "  " + without_tabs(trimmed(*line.text));
    }
  }
  return text;
}

void print_instructions(const Cells& cells, const Listing& listing, std::ostream& out) {
  TextTable table = listing_table("Address", "Instruction");
  const ListedInstruction* previous = nullptr;
  for (const ListedInstruction& one : listing.instructions) {
    if (previous != nullptr && one.address != previous->address + previous->size) {
      table.rows.push_back(listed_row(cells, {}, "...", ""));
    }
    if (one.line != 0 && (!previous || one.line != previous->line || one.file != previous->file)) {
      table.rows.push_back(listed_row(cells, {}, "", source_line(listing, one)));
    }
    previous = &one;
    table.rows.push_back(
        listed_row(cells, one.costs, fmt::format("{:x}", one.address), "  " + one.text));
  }
  out << '\n';
  print_rows(std::move(table), cells.options, out);
}

void print_listing(const Cells& cells, const Listing& listing, std::ostream& out) {
  print_function_heading(cells, listing.function, out);
  print_notes(listing.notes, out);
  for (const ListedFile& file : listing.files) print_file(cells, file, out);
  if (!listing.instructions.empty()) print_instructions(cells, listing, out);
}

Json row_json(const Cells& cells, const std::string& file, std::uint32_t line,
              const SelfAndTotal& costs) {
  Json row = {{"file", or_null(file)}, {"line", or_null(line)}};
  row.update(cells.costs_json(costs.self, costs.total));
  return row;
}

Json listing_json(const Cells& cells, const Listing& listing) {
  Json lines = Json::array();
  for (const ListedFile& file : listing.files) {
    for (const ListedLine& line : file.lines) {
      lines.push_back(row_json(cells, file.path, line.line, line.costs));
      lines.back()["text"] = or_null(line.text);
    }
  }
  Json instructions = Json::array();
  for (const ListedInstruction& one : listing.instructions) {
    instructions.push_back(row_json(cells, one.file, one.line, one.costs));
    instructions.back().update(
        {{"address", fmt::format("{:#x}", one.address)}, {"text", one.text}});
  }
  Json fields = cells.function_json(listing.function);
  add_notes(fields, listing.notes);
  fields["lines"] = std::move(lines);
  fields["instructions"] = std::move(instructions);
  return fields;
}

}  // namespace

void show(const Profile& profile, const Listings& found, const ViewOptions& options,
          std::ostream& out) {
  const Cells cells{profile, options, found.whole};
  if (options.form == OutputForm::json) {
    Json document = profile_document(profile, options.metric);
    document.update(cells.whole_json());
    for (const Listing& one : found.listings) {
      document["functions"].push_back(listing_json(cells, one));
    }
    return print_document(document, out);
  }
  print_notes(profile.notes, out);
  for (const Listing& listing : found.listings) {
    print_listing(cells, listing, out << (&listing == &found.listings.front() ? "" : "\n"));
  }
}

}  // namespace callsift
