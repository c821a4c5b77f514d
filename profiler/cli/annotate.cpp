// `callsift annotate`: a function's source, and its instructions, with the cost of each line.
#include <fmt/format.h>

#include <iostream>

#include "formats/text_input.hpp"
#include "model/text/printable.hpp"
#include "profiler/analysis/query/function_lookup.hpp"
#include "profiler/binaries/listing.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/cli/record_flags.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/report/cells.hpp"
#include "profiler/views/report/functions.hpp"
#include "profiler/views/report/run_facts.hpp"

namespace callsift {
namespace {

Syntax annotate_syntax() {
  return {.command = "annotate",
          .operands = "FILE FUNCTION",
          .purpose = "Shows a function's source with the cost of each line.",
          .example = "callsift annotate run.callsift main --asm",
          .flags = with_profile_flags(
              joined(std::vector<Flag>{{"asm", "", "also show the instructions, in Intel syntax"},
                                       full_names_flag(),
                                       json_flag()},
                     naming_flags()))};
}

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
  return {joined(std::vector<Column>{{"Self"}}, cost_columns("Total"),
                 std::vector<Column>{{place}, {code, ColumnKind::name}})};
}

Row listed_row(const Cells& cells, const SelfAndTotal& costs, std::string place, std::string code) {
  return joined(Row{costs.self.amount > 0 ? cells.amount(costs.self.amount) : ""},
                costs.total.amount > 0 ? cells.cost(costs.total) : Row(3),
                Row{std::move(place), std::move(code)});
}

void print_file(const Cells& cells, const ListedFile& file) {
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
  std::cout << '\n';
  print_rows(std::move(table), cells.options, std::cout);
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

void print_instructions(const Cells& cells, const Listing& listing) {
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
  std::cout << '\n';
  print_rows(std::move(table), cells.options, std::cout);
}

void print_listing(const Cells& cells, const Listing& listing) {
  print_function_heading(cells.profile, cells.options, listing.function, cells.whole, std::cout);
  for (const std::string& note : wording_of(listing.notes))
    print_paragraph("Note: " + printable(note), std::cout);
  for (const ListedFile& file : listing.files) print_file(cells, file);
  if (!listing.instructions.empty()) print_instructions(cells, listing);
}

}  // namespace

int run_annotate(const std::vector<std::string>& words) {
  exit_quietly_on_closed_pipe();
  const std::optional<Arguments> arguments = parse_arguments(annotate_syntax(), words);
  if (!arguments) return 0;
  if (arguments->operands.size() != 2) {
    throw_usage_error("annotate", "name a recording and then one function");
  }
  const ReportOptions options{.metric = chosen_metric(*arguments),
                              .full_names = arguments->has("full-names")};
  const symbolizer::Options naming = chosen_naming(*arguments);
  const Profile profile = load_profile(arguments->operands[0], *arguments);
  const FunctionCosts costs = function_costs(profile, options.metric);

  std::vector<Listing> listings;
  for (const FunctionCost& function : find_functions(profile, costs, arguments->operands[1])) {
    const Progress progress("Annotating");
    const FunctionPositions positions = position_costs(profile, options.metric, function.function);
    Listing& listing = listings.emplace_back(Listing{function});
    list_source(profile, positions, naming, listing);
    if (arguments->has("asm")) list_instructions(profile, positions, naming, listing);
  }
  if (arguments->has("json")) {
    print_listings_json(profile, listings, options.metric, costs.whole, std::cout);
    return 0;
  }
  print_notes(profile, std::cout);
  for (const Listing& listing : listings) {
    if (&listing != &listings.front()) std::cout << '\n';
    print_listing({profile, options, costs.whole}, listing);
  }
  return 0;
}

}  // namespace callsift
