// `callsift export`: writes a recording as a web page, or in another tool's format.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <iostream>

#include "formats/callgrind/writer.hpp"
#include "formats/firefox/writer.hpp"
#include "formats/folded/writer.hpp"
#include "formats/html/writer.hpp"
#include "formats/pprof/writer.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/output/terminal.hpp"
#include "profiler/views/report/run_facts.hpp"

namespace callsift {
namespace {
namespace fs = std::filesystem;

void export_callgrind(const Profile& profile, const Arguments& arguments, std::ostream& out) {
  if (!arguments.has("metric")) return write_callgrind(profile, out);
  write_callgrind(profile, std::array{chosen_metric(arguments)}, out);
}

void export_folded(const Profile& profile, const Arguments& arguments, std::ostream& out) {
  write_folded(profile,
               {chosen_metric(arguments), arguments.has("processes"), arguments.has("threads")},
               out);
}

void export_pprof(const Profile& profile, const Arguments& arguments, std::ostream& out) {
  std::vector<Metric> metrics;
  for (const MetricNames& row : kMetrics) {
    if (is_recorded(row.metric, profile.run)) metrics.push_back(row.metric);
  }
  if (arguments.has("metric")) metrics = {chosen_metric(arguments)};
  write_pprof(profile, metrics, out);
}

void export_firefox(const Profile& profile, const Arguments& arguments, std::ostream& out) {
  const bool gzip = arguments.value("output").value_or("").ends_with(".gz");
  write_firefox(profile, {chosen_metric(arguments), gzip}, out);
}

void export_html(const Profile& profile, const Arguments& arguments, std::ostream& out) {
  write_html(profile, chosen_metric(arguments), out);
}

struct Format {
  std::string_view word;
  std::array<std::string_view, 2> extensions;
  SampleDetail detail;
  void (*write)(const Profile&, const Arguments&, std::ostream&);
};

constexpr std::array kFormats = {
    Format{"callgrind", {".callgrind"}, SampleDetail::merged, export_callgrind},
    Format{"folded", {".folded"}, SampleDetail::merged, export_folded},
    Format{"pprof", {".pprof", ".pb.gz"}, SampleDetail::merged, export_pprof},
    Format{"firefox", {".json", ".json.gz"}, SampleDetail::each, export_firefox},
    Format{"html", {".html", ".htm"}, SampleDetail::each, export_html},
};

Syntax export_syntax() {
  return {.command = "export",
          .operands = "FILE",
          .purpose = "Writes a recording as a web page, or in another tool's format.",
          .example = "callsift export run.callsift -o run.html",
          .flags = with_profile_flags(
              {{"format", "NAME",
                "callgrind, folded, pprof, firefox or html; the default follows from the extension "
                "of OUT: .callgrind, .folded, .pprof or .pb.gz, .json or .json.gz, .html"},
               {"output,o", "OUT", "the file to write; without it, or for -, standard output"},
               {"threads", "", "folded: begin each stack with its thread"},
               {"processes", "", "folded: begin each stack with its process"}})};
}

const Format& chosen_format(const Arguments& arguments, const fs::path& output) {
  if (const auto word = arguments.value("format")) return choose(kFormats, "format", *word);
  std::vector<std::string_view> words;
  for (const Format& format : kFormats) {
    for (const std::string_view extension : format.extensions) {
      if (!extension.empty() && output.native().ends_with(extension)) return format;
    }
    words.push_back(format.word);
  }
  throw_usage_error("export", fmt::format("choose --format {}, or give -o a name that ends as "
                                          "that format's files do",
                                          fmt::join(words, "|")));
}

}  // namespace

int run_export(const std::vector<std::string>& words) {
  exit_quietly_on_closed_pipe();
  const Syntax syntax = export_syntax();
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const fs::path input = recording_operand(syntax, *arguments);
  const fs::path output = arguments->value("output").value_or("-");
  if (output.empty()) throw_usage_error("export", "-o needs the name of a file");
  const Format& format = chosen_format(*arguments, output);
  if (format.word != "folded" && (arguments->has("threads") || arguments->has("processes"))) {
    throw_usage_error("export", "--threads and --processes need --format folded");
  }
  if (format.word == "pprof" && output == "-" && terminal_of(std::cout).interactive) {
    throw_usage_error("export", "pprof's format is binary: name a file with -o, or use a pipe");
  }
  if (std::error_code missing; fs::equivalent(input, output, missing)) {
    throw std::runtime_error(
        fmt::format("'{}' is the recording itself. Choose another name with -o.", output.string()));
  }

  Profile profile = load_profile(input, *arguments, format.detail);
  if (holds_only_calls(profile) && format.word != "callgrind") {
    profile.notes.push_back(note_from_sentence(
        "A callgrind file holds calls and no stacks, so each function has only its self cost "
        "here."));
  }
  const auto write = [&](std::ostream& out) { format.write(profile, *arguments, out); };
  if (output == "-") {
    write(std::cout);
  } else {
    const Progress progress("Writing " + output.string());
    write_file(output, write);
  }
  print_notes(profile, std::cerr);
  return 0;
}

}  // namespace callsift
