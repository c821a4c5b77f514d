// `callsift export`: writes a recording in another tool's format.
#include <fmt/core.h>

#include <array>
#include <iostream>

#include "formats/callgrind_writer.hpp"
#include "formats/folded_writer.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/cli/run_facts.hpp"
#include "profiler/cli/terminal.hpp"
#include "profiler/recorder/staged_file.hpp"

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

struct Format {
  std::string_view word;  // also its files' extension
  bool has_owner_frames;
  void (*write)(const Profile&, const Arguments&, std::ostream&);
};

constexpr std::array kFormats = {
    Format{"callgrind", false, export_callgrind},
    Format{"folded", true, export_folded},
};

Syntax export_syntax() {
  return {.command = "export",
          .operands = "FILE",
          .purpose = "Writes a recording in another tool's format.",
          .example = "callsift export run.callsift --format folded -o run.folded",
          .flags = {{"format", "NAME",
                     "callgrind, for KCachegrind, or folded, for flame graphs; the default follows "
                     "from the extension of OUT"},
                    {"output,o", "OUT", "the file to write; without it, or for -, standard output"},
                    metric_flag(),
                    {"threads", "", "folded: begin each stack with its thread"},
                    {"processes", "", "folded: begin each stack with its process"}}};
}

const Format& chosen_format(const Arguments& arguments, const fs::path& output) {
  if (const auto word = arguments.value("format")) return choose(kFormats, "format", *word);
  for (const Format& format : kFormats) {
    if (output.extension() == fmt::format(".{}", format.word)) return format;
  }
  throw_usage_error("export", "choose --format callgrind or --format folded");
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
  if (!format.has_owner_frames && (arguments->has("threads") || arguments->has("processes"))) {
    throw_usage_error("export", "--threads and --processes need --format folded");
  }
  if (std::error_code missing; fs::equivalent(input, output, missing)) {
    throw std::runtime_error(
        fmt::format("'{}' is the recording itself. Choose another name with -o.", output.string()));
  }

  const Profile profile = load_profile(input, chosen_metric(*arguments));
  const auto write = [&](std::ostream& out) { format.write(profile, *arguments, out); };
  if (output == "-") {
    write(std::cout);
  } else {
    write_file(output, write);
  }
  print_notes(profile, std::cerr);
  return 0;
}

}  // namespace callsift
