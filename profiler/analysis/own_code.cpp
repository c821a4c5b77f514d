#include "profiler/analysis/own_code.hpp"

#include <algorithm>

#include "model/scripts.hpp"
#include "model/system_files.hpp"
#include "model/text/printable.hpp"
#include "profiler/analysis/runtime_code.hpp"

namespace callsift {
namespace {

bool is_own_module(const Module& module) {
  const bool came_with_something = is_packaged(module.path) || is_prebuilt(module.path);
  if (module.role == ModuleRole::script) {
    return !module.path.starts_with("<frozen") &&
           module.path.find("/lib/python") == std::string::npos &&
           (!came_with_something || module.path.find("/bin/") != std::string::npos);
  }
  const bool is_library = base_name(module.path).find(".so") != std::string_view::npos;
  return module.role == ModuleRole::native && !(is_library && came_with_something);
}

// These lie in the program's own file, or in code made at run time.
bool is_of_language(const Function& function) {
  constexpr std::array kPrefixes = {"java.", "jdk.", "sun.", "Builtin:", "BytecodeHandler:"};
  return function.name == "_start" || function.name.ends_with("@plt") ||
         function.name.find(" node:") != std::string::npos ||
         std::ranges::any_of(kPrefixes,
                             [&](const char* one) { return function.name.starts_with(one); });
}

bool has_symbol(const Function& function) { return function.name.find("+0x") == std::string::npos; }

}  // namespace

std::vector<bool> own_functions(const Profile& profile) {
  std::vector<bool> own_modules, own;
  own_modules.reserve(profile.modules.size());
  for (const Module& module : profile.modules) own_modules.push_back(is_own_module(module));
  // Folded stacks name no modules.
  own.reserve(profile.functions.size());
  for (const Function& function : profile.functions) {
    const bool is_in_own_file =
        function.module != kNone ? own_modules[function.module] : !function.name.starts_with('[');
    const bool is_script = has_role(profile, function.module, ModuleRole::script);
    own.push_back(is_in_own_file &&
                  (is_script || (!is_of_language(function) && !is_runtime(profile, function))));
  }
  return own;
}

std::vector<OwnSite> own_sites(const Profile& profile) {
  const std::vector<bool> own = own_functions(profile);
  std::vector<OwnSite> sites;
  sites.reserve(profile.stacks.size());
  for (const Stack& stack : profile.stacks) {
    OwnSite site = stack.caller == kNone ? OwnSite{} : sites[stack.caller];
    const Location& location = profile.locations[stack.location];
    const bool is_leaf_label =
        location.kind == LocationKind::label && stack.caller != kNone && !profile.import;
    for (const SourceFrame& frame : location.frames) {
      if (location.label == kWakingLabel) site = {frame};
      if (is_leaf_label) break;
      if (own[frame.function] || !site.is_own) {
        const bool is_another = site.is_own && site.frame.function != frame.function &&
                                has_symbol(profile.functions[site.frame.function]);
        // Inlined helpers say less than the function that holds them.
        const FunctionId host = location.frames.front().function;
        site = {frame, kNone, own[frame.function], is_another ? site.frame.function : site.caller};
        if (site.is_own && host != frame.function && own[host]) site.caller = host;
      } else if (site.call == kNone && !profile.functions[frame.function].name.ends_with("@plt")) {
        site.call = frame.function;
      }
    }
    sites.push_back(site);
  }
  return sites;
}

}  // namespace callsift
