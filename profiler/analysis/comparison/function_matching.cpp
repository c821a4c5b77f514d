#include "profiler/analysis/comparison/function_matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "model/kernel_code.hpp"
#include "model/text/printable.hpp"

namespace callsift {
namespace {

/// Our own symbolizer has done this already; other tools' files come with the compiler's names.
std::string without_suffixes(std::string_view name) {
  const std::string_view kernel_mark = has_kernel_mark(name) ? kKernelMark : "";
  name = without_kernel_mark(name);
  constexpr std::array kMarks = {" [clone .", ".isra.",     ".constprop.", ".part.",
                                 ".cold.",    ".lto_priv.", ".llvm."};
  for (const std::string_view mark : kMarks) {
    const std::size_t at = name.find(mark);
    if (at == name.npos || at == 0) continue;
    const bool is_numbered = name.substr(at + mark.size()).find_first_of("0123456789") == 0;
    if (is_numbered || mark.starts_with(' ')) name = name.substr(0, at);
  }
  if (name.size() > 5 && name.ends_with(".cold")) name.remove_suffix(5);
  constexpr std::size_t kRustHash = 19;  // "::h" and 16 digits
  if (name.size() > kRustHash && name.substr(name.size() - kRustHash).starts_with("::h") &&
      name.find_last_not_of("0123456789abcdef") == name.size() - 17) {
    name.remove_suffix(kRustHash);
  }
  return std::string(name).append(kernel_mark);
}

std::string_view place_of(const Profile& profile, const Function& function) {
  if (function.file != kNone) return base_name(profile.files[function.file]);
  return function.module == kNone ? "?" : base_name(profile.modules[function.module].path);
}

/// What a module is called in every build: the program may have another file name in each.
std::string role_of(const Profile& profile, const Module& module) {
  const std::string_view name = base_name(module.path);
  const std::vector<std::string>& command = profile.run.command;
  return !command.empty() && base_name(command.front()) == name ? "the program" : std::string(name);
}

/// Code without symbols is named by its address, which means nothing in another build.
void join_rebuilt_code(std::span<Profile> profiles) {
  std::unordered_map<std::string, std::unordered_set<std::string>> builds;
  for (const Profile& profile : profiles) {
    for (const Module& module : profile.modules) {
      builds[role_of(profile, module)].insert(
          fmt::format("{} {} {}", base_name(module.path), module.build_id, module.file_size));
    }
  }
  for (Profile& profile : profiles) {
    for (Function& function : profile.functions) {
      if (function.module == kNone) continue;
      const Module& module = profile.modules[function.module];
      if (!function.name.starts_with(fmt::format("{}+0x", base_name(module.path)))) continue;
      const std::string role = role_of(profile, module);
      if (builds[role].size() > 1) function.name = fmt::format("[no symbols in {}]", role);
    }
  }
}

void join_namesakes(Profile& profile) {
  std::unordered_map<std::string_view, FunctionId> firsts;
  std::vector<FunctionId> ids;
  ids.reserve(profile.functions.size());
  for (const Function& function : profile.functions) {
    ids.push_back(firsts.try_emplace(function.name, ids.size()).first->second);
  }
  for (Location& location : profile.locations) {
    for (SourceFrame& frame : location.frames) frame.function = ids[frame.function];
  }

  for (StatedCall& call : profile.calls) {
    call.callee = ids[call.callee];
    if (call.site.function != kNone) call.site.function = ids[call.site.function];
  }
}

}  // namespace

void match_functions(std::span<Profile> profiles) {
  join_rebuilt_code(profiles);
  std::unordered_set<std::string> ambiguous;
  for (Profile& profile : profiles) {
    std::unordered_map<std::string_view, std::string_view> places;
    for (Function& function : profile.functions) {
      function.name = without_suffixes(function.name);
      const std::string_view place = place_of(profile, function);
      if (places.try_emplace(function.name, place).first->second != place) {
        ambiguous.insert(function.name);
      }
    }
  }
  for (Profile& profile : profiles) {
    for (Function& function : profile.functions) {
      if (!ambiguous.contains(function.name)) continue;
      function.name += fmt::format(" ({})", place_of(profile, function));
    }
    join_namesakes(profile);
  }
}

}  // namespace callsift
