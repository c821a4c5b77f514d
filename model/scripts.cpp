#include "model/scripts.hpp"

#include <algorithm>

#include "model/text/printable.hpp"
#include "model/trees/stack_tree.hpp"

namespace callsift {
namespace {

LocationId add_interpreter_label(Profile& profile) {
  profile.functions.push_back({std::string(kInterpreterLabel)});
  profile.locations.push_back(
      {.kind = LocationKind::label,
       .label = std::string(kInterpreterLabel),
       .frames = {{static_cast<FunctionId>(profile.functions.size() - 1)}}});
  return static_cast<LocationId>(profile.locations.size() - 1);
}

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

Profile fold_interpreters(Profile profile) {
  if (!has_interpreter(profile)) return profile;
  std::vector<bool> folded;
  folded.reserve(profile.locations.size());
  for (const Location& location : profile.locations) folded.push_back(is_folded(profile, location));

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
  Refolder with_script(old, folded, kNone);
  // Or the interpreter's start and end would count as the C library's own time.
  Refolder without_script(old, folded, add_interpreter_label(profile));
  for (Sample& sample : profile.samples) {
    Refolder& way = holds_script[sample.stack] ? with_script : without_script;
    sample.stack = way.stack_for(sample.stack, table);
  }
  return profile;
}

}  // namespace callsift
