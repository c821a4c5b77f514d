#include "profiler/binaries/openmp_note.hpp"

#include <algorithm>

#include "model/notes/make_note.hpp"
#include "profiler/analysis/runtime_code.hpp"
#include "profiler/binaries/build_notes.hpp"

namespace callsift {
namespace {

// How far a stack has come, from its root.
enum class Stage : std::uint8_t { thread_start, in_runtime, in_region, other };

Stage next_stage(const Profile& profile, Stage stage, const Function& function) {
  if (stage >= Stage::in_region) return stage;
  if (is_openmp(profile, function)) return Stage::in_runtime;
  if (is_runtime(profile, function)) return stage;
  if (stage == Stage::in_runtime) return Stage::in_region;
  // Only their names show the C library's frames in a static program.
  const bool starts_thread =
      function.name == "start_thread" || function.name.find("clone") != std::string::npos;
  return starts_thread ? stage : Stage::other;
}

}  // namespace

std::optional<Note> openmp_note(const Profile& profile) {
  if (std::ranges::none_of(profile.functions,
                           [&](const Function& one) { return is_openmp(profile, one); })) {
    return std::nullopt;
  }
  std::vector<Stage> stages;  // a caller always comes before its callees
  for (const Stack& stack : profile.stacks) {
    const FunctionId function = profile.locations.at(stack.location).frames.front().function;
    stages.push_back(next_stage(profile,
                                stack.caller < stages.size() ? stages[stack.caller] : Stage{},
                                profile.functions[function]));
  }
  double total = 0, unjoined = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.state != State::running || sample.stack >= stages.size()) continue;
    total += static_cast<double>(sample.weight);
    if (stages[sample.stack] == Stage::in_region) unjoined += static_cast<double>(sample.weight);
  }
  return note_if(unjoined > total * kNoticeableTimeShare, "openmp_callers_unknown",
                 100 * unjoined / total);
}

}  // namespace callsift
