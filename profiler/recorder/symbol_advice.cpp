#include "profiler/recorder/symbol_advice.hpp"

#include <fmt/format.h>

#include "formats/system_files.hpp"

namespace callsift {

std::string how_to_get_symbols(const std::string& module_path, const std::filesystem::path& root) {
  const auto has = [&](const char* path) {
    std::error_code error;
    return std::filesystem::exists(root / path, error);
  };
  const bool is_glibc = !glibc_part(module_path).empty();
  if (!is_packaged(module_path) && !is_glibc) {
    return "Build it with -g and do not strip it, or use --debug-dir.";
  }
  const bool is_from_distribution = is_packaged(module_path) && !is_in_store(module_path);
  if (is_from_distribution && has("etc/debian_version")) {
    if (is_glibc) return "Install libc6-dbg.";
    return fmt::format(
        "Install the package that `find-dbgsym-packages {}` names, or use --debuginfod.",
        module_path);
  }
  if (is_from_distribution && (has("var/lib/rpm") || has("usr/lib/sysimage/rpm"))) {
    return fmt::format(
        "Install the debuginfo of the package that `rpm -qf {}` names, or use --debuginfod.",
        module_path);
  }
  return "Get its debug file from where it came, and use --debug-dir; or use --debuginfod.";
}

}  // namespace callsift
