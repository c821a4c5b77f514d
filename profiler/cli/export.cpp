// `callsift export`: writes a recording as a web page, or in another tool's format.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "formats/exports.hpp"
#include "model/notes/make_note.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/output/terminal.hpp"

namespace callsift {
namespace {

Flag format_flag(const ExportFormat*& chosen) {
  const Words words = words_of(export_formats());
  Words endings;
  for (const ExportFormat& format : export_formats()) {
    const auto [first, second] = format.extensions;
    endings.push_back(fmt::format("{}{}{}", first, second.empty() ? "" : " or ", second));
  }
  return {"format", "NAME",
          fmt::format("{}; the default follows from the extension of OUT: {}",
                      choices_text(words, false), fmt::join(endings, ", ")),
          with_last([&chosen, words](const std::string& word) {
            chosen = &export_formats()[choose(words, "format", word)];
          })};
}

const ExportFormat& format_of(const std::string& output, const Arguments& arguments) {
  for (const ExportFormat& format : export_formats()) {
    for (const std::string_view extension : format.extensions) {
      if (!extension.empty() && output.ends_with(extension)) return format;
    }
  }
  arguments.refuse(
      fmt::format("choose --format {}, or give -o a name that ends as that format's files do",
                  fmt::join(words_of(export_formats()), "|")));
}

}  // namespace

int run_export(const Words& words) {
  exit_quietly_on_closed_pipe();
  Query query;
  ExportOptions options;
  const ExportFormat* format = nullptr;
  std::string output = "-";
  const Syntax syntax{
      .command = "export",
      .operands = "FILE",
      .purpose = "Writes a recording as a web page, or in another tool's format.",
      .example = "callsift export run.callsift -o run.html",
      .flags =
          joined(Flags{format_flag(format),
                       {"output,o", "OUT",
                        "the file to write; without it, or for -, standard output", into(output)},
                       {"threads", "", "folded: begin each stack with its thread",
                        sets(options.thread_frames)},
                       {"processes", "", "folded: begin each stack with its process",
                        sets(options.process_frames)}},
                 query_flags(query))};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const std::filesystem::path input = recording_operand(*arguments);
  if (output.empty()) arguments->refuse("-o needs the name of a file");
  if (format == nullptr) format = &format_of(output, *arguments);
  if (format->word != "folded" && (options.thread_frames || options.process_frames)) {
    arguments->refuse("--threads and --processes need --format folded");
  }
  if (format->is_binary && output == "-" && terminal_of(std::cout).interactive) {
    arguments->refuse(
        fmt::format("{}'s format is binary: name a file with -o, or use a pipe", format->word));
  }
  if (std::error_code missing; std::filesystem::equivalent(input, output, missing)) {
    throw std::runtime_error(
        fmt::format("'{}' is the recording itself. Choose another name with -o.", output));
  }
  spell_selection(*arguments, query);

  Profile profile = load_profile(input, query, format->detail);
  if (holds_only_calls(profile) && format->word != "callgrind") {
    profile.notes.push_back(make_note("self_costs_only"));
  }
  options.metric = metric_in(profile, query);
  options.is_only_metric = query.metric.has_value();
  options.gzip = output.ends_with(".gz");
  const auto write = [&](std::ostream& out) { format->write(profile, options, out); };
  if (output == "-") {
    write(std::cout);
  } else {
    const Progress progress("Writing " + output);
    write_file(output, write);
  }
  print_notes(profile.notes, std::cerr);
  return 0;
}

}  // namespace callsift
