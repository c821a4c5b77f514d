// `callsift merge`: joins the recordings of a job's ranks, or of repeated runs, into one.
#include <fmt/format.h>

#include <iostream>
#include <set>

#include "formats/recording/writer.hpp"
#include "profiler/analysis/ranks/merging.hpp"
#include "profiler/cli/commands.hpp"
#include "profiler/cli/profile_input.hpp"
#include "profiler/os/staged_file.hpp"
#include "profiler/views/output/progress.hpp"
#include "profiler/views/output/terminal.hpp"

namespace callsift {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".callsift";

void check_distinct(const Words& inputs, const fs::path& output) {
  std::set<fs::path> seen;
  for (const std::string& input : inputs) {
    std::error_code missing;  // which reading the file will report
    if (fs::equivalent(input, output, missing)) {
      throw std::runtime_error(fmt::format(
          "'{}' is both an input and the output. Leave it out, or choose another name with -o.",
          input));
    }
    if (const fs::path real = fs::canonical(input, missing);
        !missing && !seen.insert(real).second) {
      throw std::runtime_error(
          fmt::format("'{}' is named twice, and would count twice. Name it once.", input));
    }
  }
}

/// Each file's own name without its extension, or its whole path if two files share that name.
Words rank_names(const Words& inputs) {
  std::set<std::string_view> base_names;
  for (const std::string& input : inputs) base_names.insert(base_name(input));
  Words names;
  for (const std::string& input : inputs) {
    std::string_view name = base_names.size() == inputs.size() ? base_name(input) : input;
    if (name.ends_with(kExtension) && name != kExtension) name.remove_suffix(kExtension.size());
    names.emplace_back(name);
  }
  return names;
}

std::vector<Profile> load_ranks(const Words& inputs, const Query& query) {
  std::vector<Profile> profiles;
  for (const std::string& rank : rank_names(inputs)) {
    const std::string& input = inputs[profiles.size()];
    Profile& profile = profiles.emplace_back(load_profile(input, query, SampleDetail::each));
    if (profile.import) {
      throw std::runtime_error(fmt::format(
          "'{}' is another tool's file. Only callsift recordings can be merged.", input));
    }
    if (profile.run.switches != profiles.front().run.switches) {
      throw std::runtime_error(fmt::format(
          "only one of '{}' and '{}' was recorded with --switches. Record all in the same way.",
          inputs.front(), input));
    }
    for (Process& process : profile.processes) {
      process.rank = process.rank.empty() ? rank : rank + '/' + process.rank;
    }
  }
  return profiles;
}

}  // namespace

int run_merge(const Words& words) {
  Query query{.interpreter_frames = true};  // the result is a recording, and keeps them
  std::string output = "merged";
  const Syntax syntax{
      .command = "merge",
      .operands = "FILE...",
      .purpose = "Joins recordings, of a job's ranks or of repeated runs, into one.",
      .example = "callsift merge run.0.callsift run.1.callsift -o job",
      .flags = joined(Flags{{"output,o", "STEM",
                             "write STEM.callsift; the default is merged.callsift", into(output)}},
                      narrowing_flags(query))};
  const std::optional<Arguments> arguments = parse_arguments(syntax, words);
  if (!arguments) return 0;
  const Words& inputs = arguments->operands;
  if (inputs.empty()) arguments->refuse("name the recordings to join");
  if (base_name(output).empty()) arguments->refuse("-o needs the name of a file");
  if (!output.ends_with(kExtension)) output += kExtension;
  spell_selection(*arguments, query);
  check_distinct(inputs, output);

  StagedFile file(output);
  std::vector<Profile> profiles = load_ranks(inputs, query);
  {
    const Progress progress("Writing " + output);
    write_recording(merge_profiles(std::move(profiles)), file.descriptor());
  }
  file.publish(output);
  print_paragraph(
      fmt::format("Merged {} into {}.", counted(inputs.size(), "recording"), printable(output)),
      std::cerr);
  return 0;
}

}  // namespace callsift
