// How the kernel's modules and functions are told from a program's. The mark is part of a
// function's name, so every output shows it, and no tool that goes by names can join the two.
#pragma once

#include <string>
#include <string_view>

#include "model/profile.hpp"

namespace callsift {

/// As flamegraph.pl expects it.
inline constexpr std::string_view kKernelMark = "_[k]";
inline constexpr std::string_view kUnknownKernelCode = "[unknown]_[k]";

/// `[kernel]`, or for a loadable module `[kernel:ext4]`. Neither has a file, and their addresses
/// count from their first symbols.
inline std::string kernel_path(std::string_view loadable = {}) {
  return loadable.empty() ? "[kernel]" : std::string("[kernel:").append(loadable).append("]");
}

inline bool is_kernel_module(const Profile& profile, ModuleId id) {
  if (id >= profile.modules.size()) return false;
  const std::string& path = profile.modules[id].path;
  return path == "[kernel]" || path.starts_with("[kernel:");
}

inline bool has_kernel_mark(std::string_view name) { return name.ends_with(kKernelMark); }

inline std::string_view without_kernel_mark(std::string_view name) {
  if (has_kernel_mark(name)) name.remove_suffix(kKernelMark.size());
  return name;
}

}  // namespace callsift
