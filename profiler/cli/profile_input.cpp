#include "profiler/cli/profile_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/profile_file.hpp"
#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/binaries/naming.hpp"
#include "profiler/cli/narrowing.hpp"
#include "profiler/views/output/progress.hpp"

namespace callsift {
namespace {

void require_metric(const Profile& profile, Metric metric, const std::filesystem::path& path) {
  if (is_recorded(metric, profile.run)) return;
  std::string way_out = "Record again with `callsift record --switches`.";
  if (profile.import && holds_only_calls(profile)) {
    way_out =
        fmt::format("Choose with --event among: {}.", fmt::join(profile.import->events, ", "));
  } else if (profile.import) {
    way_out = "Folded stacks have one count, so leave --metric out.";
  }
  throw std::runtime_error(fmt::format("'{}' does not hold the metric '{}'. {}", path.string(),
                                       names_of(metric).word, way_out));
}

}  // namespace

Flag metric_flag() {
  return {"metric", "NAME",
          "cpu (the default), blocked, runnable, wall or switches; all but cpu need a recording "
          "made with --switches"};
}

Metric chosen_metric(const Arguments& arguments) {
  return choose(kMetrics, "metric", arguments.value("metric").value_or("cpu")).metric;
}

std::vector<Flag> with_profile_flags(std::vector<Flag> own) {
  own.push_back(metric_flag());
  own.push_back({"event", "NAME", "which event of a callgrind file; the default is its first"});
  for (Flag& flag : narrowing_flags()) own.push_back(std::move(flag));
  return own;
}

std::filesystem::path recording_operand(const Syntax& syntax, const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.empty()) throw_usage_error(syntax.command, "name a recording, a .callsift file");
  if (operands.size() > 1) {
    throw_usage_error(syntax.command, fmt::format("{} reads one recording, and '{}' is a second",
                                                  syntax.command, operands[1]));
  }
  return operands.front();
}

void note_if_unfinished(Profile& profile) {
  if (profile.run.finished) return;
  profile.notes.push_back(make_note("no_end"));
}

Profile load_whole_profile(const std::filesystem::path& path, const Arguments& arguments,
                           SampleDetail detail) {
  const Metric metric = chosen_metric(arguments);
  const Progress progress("Reading " + path.string());
  Profile profile = read_profile_file(path, selects_time(arguments) ? SampleDetail::each : detail,
                                      arguments.value("event").value_or(""));
  if (arguments.has("event") && !holds_only_calls(profile)) {
    throw std::runtime_error(fmt::format(
        "--event is for callgrind files, and '{}' is not one. A recording takes --metric.",
        path.string()));
  }
  require_metric(profile, metric, path);
  note_if_unfinished(profile);
  if (!is_named(profile)) {
    for (Note& note : name_profile(profile)) {
      if (std::ranges::count(profile.notes, note) == 0) profile.notes.push_back(std::move(note));
    }
  }
  return profile;
}

Profile load_profile(const std::filesystem::path& path, const Arguments& arguments,
                     SampleDetail detail) {
  Profile profile = load_whole_profile(path, arguments, detail);
  const Progress progress("Reading " + path.string());
  return narrow(std::move(profile), arguments);
}

}  // namespace callsift
