#include "profiler/cli/profile_input.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/recording_reader.hpp"
#include "formats/stack_tree.hpp"
#include "profiler/recorder/naming.hpp"

namespace callsift {

Flag metric_flag() {
  return {"metric", "NAME",
          "cpu (the default), blocked, runnable, wall or switches; all but cpu need a recording "
          "made with --switches"};
}

Metric chosen_metric(const Arguments& arguments) {
  return choose(kMetrics, "metric", arguments.value("metric").value_or("cpu")).metric;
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

Profile load_profile(const std::filesystem::path& path, Metric metric, SampleDetail detail) {
  Profile profile = read_recording(path, detail);
  if (!is_recorded(metric, profile.run)) {
    throw std::runtime_error(fmt::format(
        "'{}' does not hold the metric '{}'. Record again with `callsift record --switches`.",
        path.string(), names_of(metric).word));
  }
  if (!profile.run.finished) {
    profile.notes.emplace_back(
        "The recording has no end: it is still growing, its recorder was killed, or it is "
        "damaged.");
  }
  if (!is_named(profile)) {
    for (std::string& note : name_profile(profile)) {
      if (std::ranges::count(profile.notes, note) == 0) profile.notes.push_back(std::move(note));
    }
  }
  return profile;
}

}  // namespace callsift
