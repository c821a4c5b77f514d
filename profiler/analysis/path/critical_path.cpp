#include "profiler/analysis/path/critical_path.hpp"

#include <map>
#include <utility>

#include "model/trees/stack_tree.hpp"
#include "profiler/analysis/path/laying.hpp"

namespace callsift {
namespace {

std::vector<Sample> samples_of_path(Profile& profile, TimeRange range) {
  const Dependencies dependencies(profile);
  const std::vector<Piece> pieces =
      walk_back(dependencies, dependencies.last_thread(), 0, profile.run.duration_ns);
  for (const Piece& piece : pieces) {
    if (piece.link != nullptr && piece.end_ns > range.from_ns && piece.end_ns <= range.to_ns) {
      profile.history.hand_overs += piece.link->hand_overs;
    }
  }
  return lay_on_stacks(dependencies, pieces, range);
}

}  // namespace

Profile with_critical_path(Profile profile, TimeRange range) {
  History& history = profile.history;
  if (!history.is_kept || std::exchange(history.has_path, true) || profile.threads.empty()) {
    return profile;
  }
  std::vector<Sample> path = samples_of_path(profile, range);
  std::map<std::string_view, LocationId> labels;
  StackTable stacks(profile.stacks);
  for (Sample& sample : path) {
    const std::string_view label = sample.cause == Cause::cpu_queue ? kCpuQueueLabel
                                   : sample.cause == Cause::waking  ? kWakingLabel
                                   : sample.stack == kNone          ? kUnplacedLabel
                                                                    : "";
    if (label.empty()) continue;
    if (!labels.contains(label)) labels[label] = label_location(profile, label);
    sample.stack = stacks.extend(sample.stack, labels[label]);
  }
  profile.samples.reserve(profile.samples.size() + path.size());
  profile.samples.insert(profile.samples.end(), path.begin(), path.end());
  return profile;
}

}  // namespace callsift
