#include "profiler/cli/profile_input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/profile_file.hpp"
#include "model/notes/make_note.hpp"
#include "model/trees/stack_tree.hpp"
#include "profiler/binaries/naming.hpp"
#include "profiler/views/output/progress.hpp"

namespace callsift {
namespace {

void require_metric(const Profile& profile, const Metric& metric,
                    const std::filesystem::path& path) {
  if (holds_metric(profile, metric)) return;
  std::string way_out = fmt::format("Record again with `callsift record {}`.", metric.record_flag);
  if (metric == critical_time() && profile.run.switches) {
    way_out =
        "The older callsift that wrote it did not record who woke whom. Record again with this "
        "one, and `--switches`.";
  } else if (profile.import && holds_only_calls(profile)) {
    way_out =
        fmt::format("Choose with --event among: {}.", fmt::join(profile.import->events, ", "));
  } else if (profile.import) {
    way_out = "Folded stacks have one count, so leave --metric out.";
  }
  throw std::runtime_error(
      fmt::format("'{}' does not hold the metric '{}'. {}", path.string(), metric.word, way_out));
}

}  // namespace

std::filesystem::path recording_operand(const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands;
  if (operands.empty()) arguments.refuse("name a recording, a .callsift file");
  if (operands.size() > 1) {
    arguments.refuse(fmt::format("{} reads one recording, and '{}' is a second", arguments.command,
                                 operands[1]));
  }
  return operands.front();
}

void note_if_unfinished(Profile& profile) {
  if (!profile.run.finished) profile.notes.push_back(make_note("no_end"));
}

Profile load_whole_profile(const std::filesystem::path& path, const Query& query,
                           SampleDetail detail) {
  const Progress progress("Reading " + path.string());
  Profile profile = read_profile_file(
      path, query.selects_time() || query.is_for_path() ? SampleDetail::each : detail,
      query.event.value_or(""));
  if (query.event && !holds_only_calls(profile)) {
    throw std::runtime_error(fmt::format(
        "--event is for callgrind files, and '{}' is not one. A recording takes --metric.",
        path.string()));
  }
  require_metric(profile, metric_in(profile, query), path);
  note_if_unfinished(profile);
  if (!is_named(profile)) {
    for (Note& note : name_profile(profile)) {
      if (std::ranges::count(wording_of(profile.notes), wording_of(note)) == 0) {
        profile.notes.push_back(std::move(note));
      }
    }
  }
  return profile;
}

Profile load_profile(const std::filesystem::path& path, const Query& query, SampleDetail detail) {
  Profile profile = load_whole_profile(path, query, detail);
  const Progress progress("Reading " + path.string());
  return narrow(std::move(profile), query);
}

}  // namespace callsift
