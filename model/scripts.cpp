#include "model/scripts.hpp"

#include <algorithm>

#include "model/text/printable.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

/// Makes each old stack's new one at first need, in one of the two ways.
class Refolder {
 public:
  /// A run of folded locations becomes `stand_in`, or nothing if that is kNone.
  Refolder(const std::vector<Stack>& old, const std::vector<bool>& folded, LocationId stand_in)
      : old_(old), folded_(folded), stand_in_(stand_in), made_(old.size(), kNotMade) {}

  StackId stack_for(StackId id, StackTable& table) {
    std::vector<StackId> path;
    for (; id != kNone && made_[id] == kNotMade; id = old_[id].caller) path.push_back(id);
    StackId stack = id == kNone ? kNone : made_[id];
    for (; !path.empty(); path.pop_back()) {
      const auto [caller, location] = old_[path.back()];
      if (!folded_[location] || caller == kNone) {  // `_start` shows that the stack is whole
        stack = table.extend(stack, location);
      } else if (stand_in_ != kNone && !folded_[old_[caller].location]) {
        stack = table.extend(stack, stand_in_);
      }
      made_[path.back()] = stack;
    }
    return stack;
  }

 private:
  static constexpr StackId kNotMade = kNone - 1;

  const std::vector<Stack>& old_;
  const std::vector<bool>& folded_;
  LocationId stand_in_;
  std::vector<StackId> made_;
};

// Those of `python -X perf`. The recorder knows them by their neighbours, but a stack that is cut
// inside one has none.
bool is_trampoline(const Profile& profile, const Location& location) {
  return location.module < profile.modules.size() &&
         profile.modules[location.module].path == kJitPath && !location.frames.empty() &&
         profile.functions[location.frames.front().function].name.starts_with("py::");
}

std::vector<bool> locations_that(const Profile& profile,
                                 bool (*qualifies)(const Profile&, const Location&)) {
  std::vector<bool> found;
  found.reserve(profile.locations.size());
  for (const Location& location : profile.locations) found.push_back(qualifies(profile, location));
  return found;
}

// Stacks with a script's frames lose the `dropped`. In the others, the `replaced` become
// `stand_in`.
Profile refolded(Profile profile, const std::vector<bool>& dropped,
                 const std::vector<bool>& replaced, LocationId stand_in) {
  const std::vector<Stack> old = std::move(profile.stacks);
  profile.stacks.clear();
  std::vector<bool> holds_script;
  holds_script.reserve(old.size());
  for (const auto& [caller, location] : old) {
    holds_script.push_back(
        (caller != kNone && holds_script[caller]) ||
        has_role(profile, profile.locations[location].module, ModuleRole::script));
  }
  StackTable table(profile.stacks);
  Refolder with_script(old, dropped, kNone);
  Refolder without_script(old, replaced, stand_in);
  for (Sample& sample : profile.samples) {
    Refolder& way = holds_script[sample.stack] ? with_script : without_script;
    sample.stack = way.stack_for(sample.stack, table);
  }
  return profile;
}

}  // namespace

bool has_interpreter(const Profile& profile) {
  return std::ranges::count(profile.modules, ModuleRole::interpreter, &Module::role) > 0;
}

bool is_folded(const Profile& profile, const Location& location) {
  if (!has_role(profile, location.module, ModuleRole::interpreter)) return false;
  const std::string_view file = base_name(profile.modules[location.module].path);
  if (file.starts_with("python") || file.starts_with("libpython") ||
      file.starts_with("platform-python")) {
    return true;
  }
  // A program that has the interpreter linked in has code of its own in that file too.
  if (location.frames.empty()) return false;
  const std::string& name = profile.functions[location.frames.front().function].name;
  return name.starts_with("Py") || name.starts_with("_Py");
}

Profile without_trampolines(Profile profile) {
  if (!has_interpreter(profile)) return profile;
  const std::vector<bool> trampolines = locations_that(profile, is_trampoline);
  if (std::ranges::count(trampolines, true) == 0) return profile;
  return refolded(std::move(profile), trampolines, std::vector<bool>(trampolines.size()), kNone);
}

Profile fold_interpreters(Profile profile) {
  if (!has_interpreter(profile)) return profile;
  profile = without_trampolines(std::move(profile));
  // Or the interpreter's start and end would count as the C library's own time.
  const LocationId stand_in = label_location(profile, kInterpreterLabel);
  const std::vector<bool> folded = locations_that(profile, is_folded);
  return refolded(std::move(profile), folded, folded, stand_in);
}

}  // namespace callsift
